/**
 * One-way, ordered links between processes. Start with {@link io.braid.Transport}.
 *
 * <!-- <p>May use {@code util}, {@code config}, {@code spi}, {@code wire} and {@code internal}. -->
 */
package io.braid;
