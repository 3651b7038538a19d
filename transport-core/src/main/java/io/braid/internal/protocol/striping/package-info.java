/**
 * What a sender does with its streams: which chunk goes to which, when one is replaced, and what is copied. It sees
 * streams only as {@link io.braid.internal.protocol.striping.StripedStream}s, and knows no frame, so a wrong decision
 * here costs speed and never a byte.
 *
 * <p>May use {@code protocol.count}, {@code wire} and {@code util}.
 */
package io.braid.internal.protocol.striping;
