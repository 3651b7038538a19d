/**
 * {@code braid stat}: shows the counter files of running processes, and serves them as metrics.
 *
 * <p>May use {@code cli.text}, {@code config}, {@code config.syntax}, {@code spi}, {@code stats} and {@code util}.
 */
package io.braid.internal.cli.stat;
