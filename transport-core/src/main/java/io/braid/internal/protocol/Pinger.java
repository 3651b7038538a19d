package io.braid.internal.protocol;

import io.braid.internal.wire.FrameHeader;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The sender's PING frames: heartbeats, requests for a grant or an acknowledgement, and padding. */
final class Pinger {
    /** Together more than a socket's first window or a shaper's burst, and each far more than a packet. */
    private static final int PADDING_FRAMES = 8;

    private static final int PADDING_BYTES = 16 << 10;

    private final List<OutStream> streams;
    private final Outbox outbox;
    private final LinkIo io;

    /** How many sends were posted at the last request for a grant. */
    private long announced;

    Pinger(List<OutStream> streams, Outbox outbox, LinkIo io) {
        this.streams = streams;
        this.outbox = outbox;
        this.io = io;
    }

    /** Whether a send waits for a grant that the receiver has not been asked for. */
    boolean mustRequestGrant() {
        return outbox.cleared < outbox.posted && announced <= outbox.cleared;
    }

    /** The request for a grant, or the grant, may have been lost with a stream. */
    void forgetGrantRequest() {
        announced = 0;
    }

    /** Every ping also asks for the grants that sends are waiting for. */
    void ping(OutStream stream, int flags, long nowNs) {
        boolean blocked = outbox.cleared < outbox.posted;
        announced = blocked ? outbox.posted : announced;
        stream.queueControl(FrameHeader.PING, flags, 0, blocked ? outbox.posted : 0, nowNs);
        io.outputReady(stream);
    }

    /** Pings each stream on which no answer is due. */
    void pingIdleStreams(long nowNs) {
        for (int i = 0; i < streams.size(); i++) {
            if (!streams.get(i).isAborted() && streams.get(i).promptFrames == 0) {
                ping(streams.get(i), FrameHeader.ACK_NOW, nowNs);
            }
        }
    }

    /** Pings each stream that has unacknowledged frames. */
    void requestAcks(long nowNs) {
        for (int i = 0; i < streams.size(); i++) {
            if (!streams.get(i).isAborted() && !streams.get(i).isIdle()) {
                ping(streams.get(i), FrameHeader.ACK_NOW, nowNs);
            }
        }
    }

    void pad(OutStream stream, long nowNs) {
        for (int i = 0; i < PADDING_FRAMES; i++) {
            stream.queueControl(FrameHeader.PING, FrameHeader.ACK_NOW, PADDING_BYTES, 0, nowNs);
        }
        io.outputReady(stream);
    }

    /** The usable stream with the least work ahead of a new frame; of idle ones, the one heard last. */
    @Nullable
    OutStream quickestStream() {
        OutStream best = null;
        for (int i = 0; i < streams.size(); i++) {
            OutStream stream = streams.get(i);
            if (stream.isUsable() && (best == null || isQuicker(stream, best))) {
                best = stream;
            }
        }
        return best;
    }

    private static boolean isQuicker(OutStream stream, OutStream other) {
        boolean idle = stream.promptFrames == 0;
        return idle != (other.promptFrames == 0) ? idle : stream.heardNs - other.heardNs > 0;
    }
}
