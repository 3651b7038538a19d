/**
 * Runs operations: their queue, the thread that drives them, their links to peers and their scratch memory.
 *
 * <p>May use {@code stats}, {@code util} and {@code spi}.
 */
package io.braid.internal.collective.progress;
