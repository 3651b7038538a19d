/**
 * The entry point of the {@code braid} command.
 *
 * <p>May use {@code cli.doctor}, {@code cli.launch}, {@code cli.perf}, {@code cli.reducer},
 * {@code cli.stat} and {@code util}.
 */
package io.braid.internal.cli;
