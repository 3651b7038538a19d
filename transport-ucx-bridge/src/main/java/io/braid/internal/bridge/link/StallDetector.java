package io.braid.internal.bridge.link;

/**
 * Tells a dead data path from a late peer, since TCP may reach a peer that the path no longer does. An end whose oldest
 * request does not move asks the other a few times in each peer timeout. The path is dead if the answer is always that
 * the other has posted its side of that message, and sees no progress either.
 */
final class StallDetector {
    private static final int ROUNDS = 4;

    private final long roundNs;
    private long movedNs;
    private long askedNs;
    private int confirmations;

    /** @param timeoutNs 0 for never */
    StallDetector(long timeoutNs, long nowNs) {
        this.roundNs = timeoutNs == 0 ? Long.MAX_VALUE : timeoutNs / ROUNDS;
        onMoved(nowNs);
    }

    void onMoved(long nowNs) {
        movedNs = nowNs;
        askedNs = nowNs;
        confirmations = 0;
    }

    long movedNs() {
        return movedNs;
    }

    boolean isStalled(long nowNs) {
        return nowNs - movedNs > roundNs;
    }

    /** True once a round. */
    boolean isTimeToAsk(long nowNs) {
        if (nowNs - askedNs <= roundNs) {
            return false;
        }
        askedNs = nowNs;
        return true;
    }

    /** The peer is stalled too; returns whether that has lasted for the whole timeout. */
    boolean onConfirmed(long nowNs) {
        return isStalled(nowNs) && ++confirmations >= ROUNDS;
    }
}
