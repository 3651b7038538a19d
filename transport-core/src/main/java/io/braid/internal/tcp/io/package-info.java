/**
 * How a stream's bytes move between memory and its socket, behind {@link io.braid.internal.tcp.io.StreamIo}.
 *
 * <p>May use {@code util}, {@code config}, {@code spi}, {@code os}, {@code tls}, {@code wire}, {@code protocol}, {@code
 * protocol.striping} and {@code tcp.socket}.
 */
package io.braid.internal.tcp.io;
