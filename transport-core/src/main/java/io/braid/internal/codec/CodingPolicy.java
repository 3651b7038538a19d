package io.braid.internal.codec;

/**
 * Decides, as each chunk of one link is about to be written, whether to compress it. Left to itself it does so only in
 * time that the wire leaves over:
 *
 * <ol>
 *   <li>The threads at both ends have time to spare.
 *   <li>The stream is slower than the codec.
 *   <li>What the stream still has to carry, and what the block saves, last as long as it takes to code and decode.
 * </ol>
 */
public final class CodingPolicy {
    /** When a link compresses. */
    public enum Mode {
        NEVER,
        IN_SPARE_TIME,
        ALWAYS;

        /** Whether one end is willing, as far as its own thread goes. */
        public boolean allows(boolean spareTime) {
            return this == ALWAYS || (this == IN_SPARE_TIME && spareTime);
        }
    }

    /** What becomes of the next chunk. */
    public enum Choice {
        RAW,
        /** Its first block keeps the wire busy, and the rest is decided anew. */
        RAW_BLOCK,
        /** Its first block is coded, and the rest is decided anew. If that block is noise, all goes raw. */
        CODE
    }

    /** Below this, the tables take a good part of the time and of the gain. */
    private static final int MIN_BLOCK_BYTES = 4 << 10;

    /** How fast the estimates may worsen. A block is also slow if its thread loses the core, or is not compiled yet. */
    private static final double MAX_STEP = 1.0 / 32;

    private final Mode mode;
    private boolean accepted;
    private boolean compressible = true;
    private boolean coding;

    // Of the recent blocks that shrank, for each of their bytes. They start as for bfloat16 on a fast core.
    private double encodeNs = 0.5;
    private double savedBytes = 1.0 / 3;

    public CodingPolicy(Mode mode) {
        this.mode = mode;
    }

    /** The receiver says with each acknowledgement whether it wants coded chunks at present. */
    public void onAcknowledged(boolean peerAccepts) {
        accepted = peerAccepts;
    }

    /**
     * @param bytesPerNs the stream's rate on the wire; infinite until it is measured
     * @param leadNs how long the wire is still busy with what the stream has written
     */
    public Choice choose(int chunkBytes, double bytesPerNs, long leadNs, boolean spareTime) {
        int blockBytes = Math.min(chunkBytes, BlockCodec.MAX_BYTES);
        coding = accepted && mode.allows(spareTime) && (mode == Mode.ALWAYS || bytesPerNs * encodeNs < 1);
        if (!coding || blockBytes < MIN_BLOCK_BYTES) {
            return Choice.RAW;
        }
        // Decoding takes about as long as encoding.
        if (mode == Mode.ALWAYS || leadNs + blockBytes * savedBytes / bytesPerNs >= 2 * blockBytes * encodeNs) {
            return Choice.CODE;
        }
        return compressible ? Choice.RAW_BLOCK : Choice.RAW;
    }

    /** @param codedBytes 0 if the block did not shrink */
    public void onEncoded(int blockBytes, int codedBytes, long elapsedNs) {
        compressible = codedBytes > 0;
        if (compressible) {
            encodeNs = Math.min((double) Math.max(1, elapsedNs) / blockBytes, encodeNs * (1 + MAX_STEP));
            savedBytes += MAX_STEP * (1 - (double) codedBytes / blockBytes - savedBytes);
        }
    }

    /** What this much payload will probably take on the wire. */
    public long wireBytes(long payloadBytes) {
        return coding && compressible ? (long) (payloadBytes * (1 - savedBytes)) : payloadBytes;
    }
}
