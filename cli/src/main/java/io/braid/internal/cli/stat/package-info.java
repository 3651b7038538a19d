/**
 * {@code braid stat}: shows the counter files of running processes.
 *
 * <p>May use {@code cli.text}, {@code config}, {@code spi}, {@code stats} and {@code util}.
 */
package io.braid.internal.cli.stat;
