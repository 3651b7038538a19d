/**
 * Carries the protocol over real sockets: ports, dialling, event loops, and the ways of sending without a copy.
 *
 * <p>Locks are taken in one order: a stream's ownership, then its link's lock. No system call is made under the
 * link's lock, and no thread waits for a stream while it owns another.
 */
package io.braid.internal.tcp;
