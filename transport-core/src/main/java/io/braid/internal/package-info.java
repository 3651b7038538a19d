/**
 * Puts an engine together. This package and those below it may change in any release.
 *
 * <p>May use {@code util}, {@code config}, {@code spi}, {@code os}, {@code tcp}, {@code stats} and {@code backend}.
 */
package io.braid.internal;
