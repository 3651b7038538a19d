/**
 * The engine whose links start on TCP and move their data to UCX or Aeron.
 *
 * <p>May use {@code util}, {@code config}, {@code spi}, {@code backend}, {@code bridge.path}, {@code bridge.progress},
 * {@code bridge.link} and {@code bridge.setup}.
 */
package io.braid.internal.bridge;
