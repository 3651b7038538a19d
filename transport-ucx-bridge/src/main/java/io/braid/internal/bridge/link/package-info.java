/**
 * An established link over a backend: its requests, its control connection, and how it closes or fails.
 *
 * <p>May use {@code util}, {@code config}, {@code spi}, {@code backend}, {@code bridge.path} and {@code bridge.progress}.
 */
package io.braid.internal.bridge.link;
