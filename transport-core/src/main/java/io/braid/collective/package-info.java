/**
 * Collective operations among the ranks of a job. Start with {@link io.braid.collective.Communicator}.
 *
 * <p>May use {@code io.braid}, {@code util}, {@code config}, {@code spi}, {@code stats}, {@code rendezvous},
 * {@code collective.reduce},
 * {@code collective.progress}, {@code collective.algorithm} and {@code collective.group}.
 */
package io.braid.collective;
