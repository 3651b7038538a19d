/**
 * The counters file that {@code braid stat} reads: its layout, its writer and its reader.
 *
 * <p>May use {@code util}, {@code config}, {@code config.launcher}, {@code os} and {@code spi}.
 */
package io.braid.internal.stats;
