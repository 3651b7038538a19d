/**
 * How the ranks of a job find each other when they know only where rank 0 is: a process's place in its job, a small server
 * and its client on links to that fixed address, and the forming of a group from the addresses that they exchange.
 * A process that joins a running job comes to the same address.
 *
 * <p>May use {@code util}, {@code os}, {@code config}, {@code config.launcher}, {@code config.syntax}, {@code spi},
 * {@code dial}, {@code reduction}, {@code collective.membership}, {@code collective.group} and {@code internal}.
 */
package io.braid.internal.rendezvous;
