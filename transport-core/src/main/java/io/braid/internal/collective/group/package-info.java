/**
 * Forming, splitting, shrinking, growing and closing a group, and detecting that a rank has failed or left.
 *
 * <p>May use {@code util}, {@code os}, {@code config}, {@code spi}, {@code reduction},
 * {@code collective.membership}, {@code collective.progress}, {@code collective.pipeline} and
 * {@code collective.algorithm}.
 */
package io.braid.internal.collective.group;
