/**
 * How a TCP link whose offer was accepted moves to a backend, or stays on TCP.
 *
 * <p>May use {@code util}, {@code config}, {@code spi}, {@code backend}, {@code bridge.path}, {@code bridge.progress} and
 * {@code bridge.link}.
 */
package io.braid.internal.bridge.setup;
