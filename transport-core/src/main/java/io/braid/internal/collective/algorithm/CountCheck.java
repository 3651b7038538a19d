package io.braid.internal.collective.algorithm;

import io.braid.collective.DataType;
import io.braid.collective.RankMismatchException;
import io.braid.internal.collective.reduce.TensorView;

/**
 * Finds out whether every rank of an allToAll expects what the others send it, without gathering all counts. A sender
 * adds a hash of each count to its receiver's checksum and the receiver takes it away, so the sums over all ranks are 0.
 */
final class CountCheck {
    private final int size;

    /** Ranks share them if there are more than fit in one message. */
    private final long[] checksums;

    CountCheck(int rank, long[] sendCounts, long[] receiveCounts) {
        size = sendCounts.length;
        checksums = new long[Math.min(size, CallSignature.MAX_PAYLOAD_BYTES / Long.BYTES)];
        for (int other = 0; other < size; other++) {
            checksums[other % checksums.length] += hash(rank, other, sendCounts[other]);
            checksums[rank % checksums.length] -= hash(other, rank, receiveCounts[other]);
        }
    }

    /** To be summed over all ranks, in place, before {@link #verify}. */
    TensorView checksums() {
        return TensorView.ofArray(checksums, checksums.length, DataType.INT64);
    }

    void verify() {
        for (int rank = 0; rank < checksums.length; rank++) {
            if (checksums[rank] != 0) {
                throw new RankMismatchException("the ranks disagree: the receiveCounts of rank " + rank
                        + (size > checksums.length ? " modulo " + checksums.length : "")
                        + " are not what the others send it; get them from an allToAll of the sendCounts");
            }
        }
    }

    private static long hash(int from, int to, long count) {
        return mix(mix((long) from << 32 | to) + count);
    }

    private static long mix(long value) {
        long mixed = (value ^ (value >>> 31)) * 0xbf58_476d_1ce4_e5b9L;
        mixed = (mixed ^ (mixed >>> 29)) * 0x94d0_49bb_1331_11ebL;
        return mixed ^ (mixed >>> 32);
    }
}
