/**
 * The choice of backend: how one is found, and the offer by which the ends of a link agree on it. UCX and Aeron, and
 * all that runs a link over them, are in transport-ucx-bridge.
 *
 * <p>May use {@code util}, {@code os}, {@code config} and {@code spi}.
 */
package io.braid.internal.backend;
