package io.braid.internal.tcp.io;

import io.braid.internal.wire.IoVector;
import java.io.IOException;

/**
 * How one stream's bytes move. It is chosen when the stream is made, and only the stream's owner calls it. Nothing here
 * waits for the peer.
 */
public interface StreamIo {
    /**
     * Returns the bytes read, 0 if there are none now, or -1 at the end of the stream.
     *
     * @param awaited whether a polling caller expects a small message, which one read delivers whole
     */
    int read(long address, int length, boolean awaited) throws IOException;

    /** Whether {@link #read} has more to give that no socket announces. */
    default boolean hasInput() {
        return false;
    }

    /** Takes what it can from the start of the output, which is not empty, and returns how much. */
    long write(IoVector output) throws IOException;

    /** Hands the socket what {@link #write} took and still holds, and tells whether that is all gone. */
    default boolean flush() throws IOException {
        return true;
    }

    /** Makes one attempt to write the CLOSE frame, which is all of the output, so that the socket can close in order. */
    void writeLast(IoVector output) throws IOException;

    /** Frees all but the socket and its TLS session, which belong to the connection. */
    default void release() {}
}
