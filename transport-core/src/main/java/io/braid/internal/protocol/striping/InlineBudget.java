package io.braid.internal.protocol.striping;

import io.braid.internal.wire.FrameHeader;
import java.util.List;

/**
 * Decides which messages the sender copies, and so sends without a grant and finishes at once. Small ones always are.
 * On a long link, bulk ones are too while the caller keeps too little in flight to cover the round trip.
 */
public final class InlineBudget {
    /** All that a short link spends of {@link FrameHeader#CREDIT_BYTES}. */
    public static final int USUAL_BYTES = 512 << 10;

    /** On a shorter path the caller's own buffers cover the round trip, and copying would cost more than it gains. */
    private static final long LONG_ROUND_TRIP_NS = 500_000;

    /** More than one, so that a measured rate which the credit itself limits keeps growing. */
    private static final int ROUND_TRIPS = 3;

    /** A caller who has this many round trips of other data in flight needs no help. */
    private static final int ENOUGH_ROUND_TRIPS = 2;

    /** On a sound network, a close then waits well under a second for the sends that have finished. */
    private static final long MAX_AHEAD_NS = 400_000_000;

    private final int inlineBytes;
    private long spentBytes;

    /** What keeps the link's long paths busy; 0 if it has none. */
    private long coverBytes;

    /** With {@code inlineBytes} of 0, no payload is ever copied. */
    public InlineBudget(int inlineBytes) {
        this.inlineBytes = inlineBytes;
    }

    public void measure(List<? extends StripedStream> streams) {
        double bytes = 0;
        for (int i = 0; i < streams.size() && inlineBytes > 0; i++) {
            StripedStream stream = streams.get(i);
            long roundTripNs = stream.roundTrip().leastEverNs();
            if (roundTripNs >= LONG_ROUND_TRIP_NS
                    && stream.isUsable()
                    && stream.rate().isMeasured()) {
                bytes += stream.rate().bytesPerNs() * Math.min(ROUND_TRIPS * roundTripNs, MAX_AHEAD_NS);
            }
        }
        coverBytes = (long) Math.min(bytes, FrameHeader.CREDIT_BYTES);
    }

    public boolean isSmall(long sizeBytes) {
        return sizeBytes <= inlineBytes;
    }

    /**
     * Takes a message's share of the budget, if it is to be copied and there is room.
     *
     * @param borrowedBytes what the caller has in unfinished sends, this one included
     */
    public boolean trySpend(long sizeBytes, long borrowedBytes) {
        if (spentBytes + sizeBytes > limitBytes(sizeBytes, borrowedBytes)) {
            return false;
        }
        spentBytes += sizeBytes;
        return true;
    }

    private long limitBytes(long sizeBytes, long borrowedBytes) {
        if (isSmall(sizeBytes)) {
            return Math.max(USUAL_BYTES, coverBytes);
        }
        boolean callerCovers = borrowedBytes - sizeBytes >= coverBytes * ENOUGH_ROUND_TRIPS / ROUND_TRIPS;
        return callerCovers || sizeBytes > FrameHeader.MAX_INLINE_BYTES ? 0 : coverBytes;
    }

    /** Whether copies come faster than the link takes them. */
    public boolean isBacklogged() {
        return spentBytes > USUAL_BYTES / 2;
    }

    public void refund(long sizeBytes) {
        spentBytes -= sizeBytes;
    }

    public long spentBytes() {
        return spentBytes;
    }
}
