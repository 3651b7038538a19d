/**
 * One-way, ordered links between processes. Start with {@link io.braid.Transport}.
 *
 * <!-- <p>May use {@code util}, {@code config}, {@code spi} and {@code internal}. -->
 */
package io.braid;
