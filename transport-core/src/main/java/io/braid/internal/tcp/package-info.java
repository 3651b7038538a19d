/**
 * The TCP engine: it puts the parts below together, admits links, and keeps the list of them.
 *
 * <p>May use {@code util}, {@code config}, {@code config.syntax}, {@code spi}, {@code os}, {@code stats}, {@code tls}, {@code wire}, {@code
 * codec}, {@code protocol}, {@code protocol.count}, {@code tcp.socket}, {@code tcp.connect}, {@code tcp.io} and {@code tcp.link}.
 */
package io.braid.internal.tcp;
