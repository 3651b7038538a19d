package io.braid.internal.collective.membership;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Shows that all members of a view are in touch, although each talks only to its neighbours. A member counts its next
 * beat once all neighbours have reached its present one. So members that are d steps apart differ by at most d beats,
 * and one that falls silent soon stops them all. The beats come in bursts of one diameter, with a rest after each.
 */
final class Beats {
    final int[] neighbours;

    private final long[] neighbourBeats;
    private final int diameter;
    private final long restNs;

    /** When this member reached each of its latest beats. */
    private final long[] reachedNs;

    private long beat;

    Beats(int[] neighbours, int diameter, long restNs, long nowNs) {
        this.neighbours = neighbours;
        this.diameter = diameter;
        this.restNs = restNs;
        this.neighbourBeats = new long[neighbours.length];
        this.reachedNs = new long[2 * diameter + 1];
        Arrays.fill(neighbourBeats, -1);
        reachedNs[0] = nowNs;
    }

    long beat() {
        return beat;
    }

    boolean isNeighbour(int id) {
        return IntStream.of(neighbours).anyMatch(neighbour -> neighbour == id);
    }

    void onBeat(int id, long theirs) {
        for (int i = 0; i < neighbours.length; i++) {
            if (neighbours[i] == id) {
                neighbourBeats[i] = theirs;
            }
        }
    }

    /** When the next beat is due, which is never while a neighbour lags or nobody would hear it. */
    long dueNs() {
        if (Arrays.stream(neighbourBeats).min().orElse(-1) < beat) {
            return Long.MAX_VALUE;
        }
        return reachedNs(beat) + (isEstablished() && beat % diameter == 0 ? restNs : 0);
    }

    void advance(long nowNs) {
        reachedNs[(int) (++beat % reachedNs.length)] = nowNs;
    }

    /** Whether the beats so far have come from every member. */
    boolean hasHeardAll() {
        return beat >= diameter;
    }

    /** Whether they also show that every member has heard from this one. */
    boolean isEstablished() {
        return beat >= 2L * diameter;
    }

    /** Once established: every member has counted a beat, and so has heard from all, since this time. */
    long heardByAllNs() {
        return reachedNs(beat - 2L * diameter);
    }

    private long reachedNs(long which) {
        return reachedNs[(int) (which % reachedNs.length)];
    }
}
