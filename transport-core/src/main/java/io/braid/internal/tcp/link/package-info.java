/**
 * Runs one end of a link on real sockets: its lock, its streams, its timer, and which thread serves each.
 *
 * <p>Locks are taken in one order: a stream's ownership, then its link's lock. No system call is made under the
 * link's lock, and no thread waits for a stream while it owns another.
 *
 * <p>May use {@code util}, {@code spi}, {@code os}, {@code wire}, {@code codec}, {@code protocol}, {@code
 * protocol.count}, {@code tcp.socket}, {@code tcp.connect} and {@code tcp.io}.
 */
package io.braid.internal.tcp.link;
