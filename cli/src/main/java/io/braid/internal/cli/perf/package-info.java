/**
 * {@code braid perf} and {@code braid allreduce}: times collectives and checks their results. It may use
 * {@code launch}, {@code text} and the core, and sends data only through the public API.
 */
package io.braid.internal.cli.perf;
