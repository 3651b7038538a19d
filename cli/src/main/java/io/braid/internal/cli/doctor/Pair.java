package io.braid.internal.cli.doctor;

/**
 * What the trial of one direction between two ranks gave.
 *
 * @param detail the error, if it did not work
 */
record Pair(int from, int to, Outcome outcome, long roundTripNs, long bytesPerSecond, String detail) {
    enum Outcome {
        WORKS,
        NO_CONNECTION,
        /** It connects, but the other direction does not, which a trial needs. */
        UNTRIED,
        BREAKS
    }
}
