/**
 * From a {@code host:port} that a user gave to a server's links, and to the address on which that server listens.
 *
 * <p>May use {@code util}, {@code config.syntax} and {@code spi}.
 */
package io.braid.internal.dial;
