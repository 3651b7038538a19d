/**
 * Data paths over Aeron, on an embedded media driver.
 *
 * <p>May use {@code util}, {@code os}, {@code config}, {@code config.syntax}, {@code spi}, {@code backend},
 * {@code bridge} and {@code bridge.path}.
 */
package io.braid.internal.aeron;
