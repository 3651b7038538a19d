/**
 * {@code braid perf} and {@code braid allreduce}: times collectives and checks their results.
 *
 * <p>May use {@code cli.launch}, {@code cli.text}, {@code config}, {@code io.braid}, {@code io.braid.collective} and
 * {@code util}.
 */
package io.braid.internal.cli.perf;
