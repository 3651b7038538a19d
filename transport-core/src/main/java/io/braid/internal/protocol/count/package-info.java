/**
 * How many streams a link has. It is told only of bytes and times, and knows no stream.
 *
 * <p>May use {@code util}.
 */
package io.braid.internal.protocol.count;
