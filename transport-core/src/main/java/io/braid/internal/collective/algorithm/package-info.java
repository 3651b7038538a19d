/**
 * The planners that check a call and choose its algorithm, and the first messages, in which the ranks compare their
 * calls and small data travels.
 *
 * <p>May use {@code stats}, {@code util}, {@code spi}, {@code reduction}, {@code collective.reduce},
 * {@code collective.progress} and {@code collective.pipeline}.
 */
package io.braid.internal.collective.algorithm;
