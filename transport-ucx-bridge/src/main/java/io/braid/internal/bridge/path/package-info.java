/**
 * What a library such as UCX or Aeron provides in order to carry links: one-way paths for messages.
 *
 * <p>May use {@code config}, {@code spi} and {@code backend}.
 */
package io.braid.internal.bridge.path;
