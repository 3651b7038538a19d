/**
 * The collectives, on any backend's links.
 *
 * <p>A <i>block</i> is one rank's share of a tensor, and a <i>segment</i> is the part of a block that travels as one
 * message. The {@link io.braid.internal.algorithms.Planner} turns a call into a task made of steps that never block,
 * the {@link io.braid.internal.algorithms.Driver} advances them, and a watch thread spreads the news of failures.
 */
package io.braid.internal.algorithms;
