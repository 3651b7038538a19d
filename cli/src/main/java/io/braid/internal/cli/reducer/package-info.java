/**
 * {@code braid reducer}.
 *
 * <p>May use {@code cli.text}, {@code config}, {@code config.syntax}, {@code dial}, {@code internal}, {@code os},
 * {@code reduction}, {@code spi}, {@code stats} and {@code util}.
 */
package io.braid.internal.cli.reducer;
