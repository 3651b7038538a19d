/**
 * The two ends of a link, with no socket, thread or clock: bytes and the time are handed in, and what to write, dial or
 * abort is handed out. docs/wire-protocol.md describes it.
 *
 * <p>A <em>link</em> carries <em>messages</em> one way over several <em>streams</em>. A message travels as
 * <em>chunks</em>. It is <em>inline</em> if it was copied and needs no grant, and <em>bulk</em> otherwise. A
 * <em>path</em> is a pair of interfaces.
 *
 * <p>May use {@code util}, {@code spi}, {@code wire}, {@code codec}, {@code protocol.count} and {@code
 * protocol.striping}.
 */
package io.braid.internal.protocol;
