/**
 * The bytes of docs/wire-protocol.md: codecs of the address, the greeting and the frames, and the vector that frames are
 * written from. It keeps no state of a link.
 *
 * <p>May use {@code util} and {@code spi}.
 */
package io.braid.internal.wire;
