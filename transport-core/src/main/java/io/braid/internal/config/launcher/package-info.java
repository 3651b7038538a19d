/**
 * The variables by which torchrun, MPI, Slurm and {@code braid run} tell a process its place in a job.
 *
 * <p>May use {@code config} and {@code config.syntax}.
 */
package io.braid.internal.config.launcher;
