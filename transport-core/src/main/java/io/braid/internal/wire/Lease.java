package io.braid.internal.wire;

/**
 * What makes it safe to send the caller's pages by reference. A device queue or the receiver's socket can hold them for
 * any time, also after the link has ended. So the receiver offers an expiry on its own clock, the sender puts it in
 * front of such a chunk, and the chunk counts only if it has been read by then. In turn the sender hands back no
 * unacknowledged page until that time has surely passed. The two clocks need only run at about the same speed.
 */
public final class Lease {
    private static final long LENGTH_NS = 500_000_000;

    /** From when the offer arrived until it has surely expired. */
    public static final long HOLD_NS = LENGTH_NS + LENGTH_NS / 16;

    /** An older offer would leave a chunk too little time. */
    public static final long FRESH_NS = LENGTH_NS / 4;

    /** An expiry counts units of about a millisecond, and wraps after 52 days. */
    private static final int UNIT_SHIFT = 20;

    private Lease() {}

    /** The expiry of a lease that the receiver offers no sooner than this. */
    public static int expiry(long offeredNs) {
        return (int) ((offeredNs + LENGTH_NS) >> UNIT_SHIFT);
    }

    public static boolean hasExpired(int expiry, long nowNs) {
        int leftUnits = expiry - (int) (nowNs >> UNIT_SHIFT);
        return leftUnits <= 0 || leftUnits > HOLD_NS >> UNIT_SHIFT;
    }
}
