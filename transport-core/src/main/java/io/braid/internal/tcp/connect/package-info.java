/**
 * A connection until it becomes a stream: listening ports, routes, and the inbound and outbound handshakes. All of it
 * runs on the engine's main loop.
 *
 * <p>May use {@code util}, {@code config.syntax}, {@code spi}, {@code os}, {@code tls}, {@code wire}, {@code
 * tcp.socket} and {@code tcp.io}.
 */
package io.braid.internal.tcp.connect;
