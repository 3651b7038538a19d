/**
 * Data paths over UCX, through its C library.
 *
 * <p>May use {@code util}, {@code os}, {@code config}, {@code spi}, {@code backend}, {@code bridge} and
 * {@code bridge.path}.
 */
package io.braid.internal.ucx;
