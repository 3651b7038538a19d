/** Collective operations among the ranks of a job. Start with {@link io.braid.collective.Communicator}. */
package io.braid.collective;
