package io.braid.internal.cli.doctor.probe;

/**
 * What the probe of one direction between two ranks gave.
 *
 * @param detail the error, if it did not work
 */
public record PairResult(int from, int to, Outcome outcome, long roundTripNs, FlowRates rates, String detail) {
    public enum Outcome {
        WORKS,
        NO_CONNECTION,
        /** It connects, but the other direction does not, which a probe needs. */
        UNTRIED,
        BREAKS
    }

    public long bytesPerSecond() {
        return rates.together();
    }
}
