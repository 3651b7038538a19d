package io.braid.internal.tcp.connect;

/**
 * The main loop's time for TLS handshakes with clients that have not proved to be peers. A signature costs that loop
 * far more than a hello costs a stranger, and the loop serves open links too. For the main loop's thread only.
 */
final class HandshakeBudget {
    /** Strangers get one part in this many of the time. */
    private static final int SHARE = 4;

    private static final long BURST_NS = 100_000_000;

    /** A longer step was not the client's doing: classes were being loaded, or the thread had lost its core. */
    private static final long MAX_CHARGE_NS = 50_000_000;

    /** Waiting clients look again this often, as a peer's refund may end the wait early. */
    static final long PAUSE_NS = 10_000_000;

    private long leftNs = BURST_NS;
    private long refilledNs;

    HandshakeBudget(long nowNs) {
        refilledNs = nowNs;
    }

    /** Whether another handshake may begin. Those that have begun go on, and their debt delays later ones. */
    boolean allows(long nowNs) {
        leftNs = Math.min(BURST_NS, leftNs + (nowNs - refilledNs) / SHARE);
        refilledNs = nowNs;
        return leftNs > 0;
    }

    /** Returns what it has charged for a step that took this long. */
    long charge(long stepNs) {
        long chargedNs = Math.min(stepNs, MAX_CHARGE_NS);
        leftNs -= chargedNs;
        return chargedNs;
    }

    /** The client has proved to be a peer. */
    void refund(long chargedNs) {
        leftNs += chargedNs;
    }
}
