/**
 * The pipelines that move large tensors, as state machines that never block, and the way that they take through the
 * group's hosts. A <i>block</i> is one rank's or one host's share of a tensor, and a <i>segment</i> is the part of a
 * block that travels as one message.
 *
 * <p>May use {@code util}, {@code spi}, {@code reduction}, {@code collective.reduce} and {@code collective.progress}.
 */
package io.braid.internal.collective.pipeline;
