package io.braid.internal.wire;

import java.nio.ByteBuffer;

/**
 * The last frame of a link's end, which is also the answer to a peer that dials a link that has ended.
 *
 * @param messages from a sender, the sends that it completed; from a receiver, the messages that arrived
 * @param messageBytes with {@link #TOO_LARGE}, the size of the message
 * @param capacityBytes with {@link #TOO_LARGE}, the size of its receive
 */
public record CloseFrame(int reason, long messages, long messageBytes, long capacityBytes) {
    public static final int CLOSED = 0;
    public static final int FAILED = 1;
    public static final int TOO_LARGE = 2;

    static final int BYTES = 25;

    void put(ByteBuffer out) {
        out.put((byte) reason).putLong(messages).putLong(messageBytes).putLong(capacityBytes);
    }

    static CloseFrame get(ByteBuffer in) {
        return new CloseFrame(in.get(), in.getLong(), in.getLong(), in.getLong());
    }
}
