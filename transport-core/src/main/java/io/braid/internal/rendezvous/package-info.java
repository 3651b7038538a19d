/**
 * How the ranks of a job find each other before there are any links: the launchers' variables, a small server on rank 0
 * with its client, and the forming of a group from the addresses that they exchange.
 *
 * <p>May use {@code util}, {@code os}, {@code config}, {@code config.syntax}, {@code spi}, {@code collective.group} and
 * {@code internal}.
 */
package io.braid.internal.rendezvous;
