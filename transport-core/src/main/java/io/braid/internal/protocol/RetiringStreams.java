package io.braid.internal.protocol;

import io.braid.internal.wire.FrameHeader;
import java.util.ArrayList;
import org.jspecify.annotations.Nullable;

/** The sender's closed streams, until the receiver says how much of each it got. */
final class RetiringStreams {
    /** Streams with no payload are retired only to free the receiver's end, so some may be left out. */
    private static final int MAX_WITHOUT_PAYLOAD = 64;

    private final ArrayList<OutStream> streams = new ArrayList<>();
    private final Pinger pinger;
    private final LinkIo io;

    RetiringStreams(Pinger pinger, LinkIo io) {
        this.pinger = pinger;
        this.io = io;
    }

    void add(OutStream closed) {
        if (closed.holdsPayload() || streams.size() < MAX_WITHOUT_PAYLOAD) {
            streams.add(closed);
        }
    }

    @Nullable
    OutStream find(long streamId) {
        return Stream.find(streams, streamId);
    }

    boolean remove(OutStream retired) {
        return streams.remove(retired);
    }

    void clear() {
        streams.clear();
    }

    /** Sends each RETIRE that is not on its way over a usable stream, and tells whether any stream is left to retire. */
    boolean sendRequests(long nowNs) {
        for (int i = 0; i < streams.size(); i++) {
            OutStream closed = streams.get(i);
            if (closed.retireSentOn == null || !closed.retireSentOn.isUsable()) {
                closed.retireSentOn = pinger.quickestStream();
                if (closed.retireSentOn != null) {
                    closed.retireSentOn.queueControl(FrameHeader.RETIRE, FrameHeader.ACK_NOW, 0, closed.id(), nowNs);
                    io.outputReady(closed.retireSentOn);
                }
            }
        }
        return !streams.isEmpty();
    }
}
