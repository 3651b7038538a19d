package io.braid.internal.cli.doctor.probe;

/**
 * The bulk data of one direction. Rates are in bytes per second.
 *
 * @param together of all flows at once
 * @param fastest of the fastest flow alone; this and the rest are 0 where flows were not compared
 * @param slowest of the slowest flow alone
 * @param aloneBytes what flows sent while alone
 * @param retransmits the segments that TCP sent again meanwhile
 */
public record FlowRates(long together, long fastest, long slowest, long aloneBytes, long retransmits) {
    /** How many flows are compared. */
    public static final int FLOWS = 8;

    static final FlowRates NONE = only(0);

    private static final int SLOW_FACTOR = 3;

    public static FlowRates only(long together) {
        return new FlowRates(together, 0, 0, 0, 0);
    }

    public static boolean isFarBelow(long rate, long reference) {
        return rate * SLOW_FACTOR < reference;
    }

    public boolean wereCompared() {
        return fastest > 0;
    }
}
