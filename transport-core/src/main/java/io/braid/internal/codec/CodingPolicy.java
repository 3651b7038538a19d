package io.braid.internal.codec;

/**
 * Decides, as each chunk of one link is about to be written, whether to compress it. Left to itself it does so only in
 * time that the wire leaves over:
 *
 * <ol>
 *   <li>It starts if both ends have the spare time to code and decode at the wire's speed, and stops if one of them is left
 *       with far less. <em>Spare time</em> is in cores: 0.5 is a thread that is half idle.
 *   <li>What the wire still has to carry, and what the block saves, last as long as it takes to code and decode.
 * </ol>
 *
 * Decoding is taken to last as long as encoding.
 */
public final class CodingPolicy {
    /** The spare time of an end that has idle threads for both directions. */
    public static final double PLENTY = 2;

    /** When a link compresses. */
    public enum Mode {
        NEVER,
        IN_SPARE_TIME,
        ALWAYS;

        /** What one end offers, if its thread has this much to spare. */
        public double offer(double spareTime) {
            return this == ALWAYS ? PLENTY : this == NEVER ? 0 : spareTime;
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

    /** The most spare time that counts until the wire's rate has settled, so that only a clearly slow wire is coded for. */
    private static final double UNSETTLED = 0.5;

    // A host that is short of cores also slows its wire, so however slow that is, less than these is no spare time.
    private static final double LEAST_TO_START = 0.2;
    private static final double LEAST_TO_GO_ON = 0.06;

    /** How fast the estimates may worsen. A block is also slow if its thread loses the core, or is not compiled yet. */
    private static final double MAX_STEP = 1.0 / 32;

    private final Mode mode;
    private final WireRate wire;
    private double peerSpareTime;
    private boolean compressible = true;
    private boolean coding;

    // Of the recent blocks that shrank, for each of their bytes. They start as for bfloat16 on a fast core.
    private double encodeNs = 0.5;
    private double savedBytes = 1.0 / 3;

    public CodingPolicy(Mode mode, WireRate wire) {
        this.mode = mode;
        this.wire = wire;
    }

    /** The receiver says with each acknowledgement what it offers. */
    public void onOffer(double spareTime) {
        peerSpareTime = spareTime;
    }

    /** Timed chunks have arrived, after this long on their way. */
    public void onAcknowledged(long wireBytes, long busyNs, long nowNs) {
        if (mode == Mode.IN_SPARE_TIME) {
            wire.add(wireBytes, busyNs, nowNs);
        }
    }

    /**
     * Decides for the next chunk.
     *
     * @param timed whether it is acknowledged at once. Other chunks are small messages, for which only latency counts
     * @param aheadBytes what the link has written that is not acknowledged
     */
    public Choice choose(int chunkBytes, boolean timed, long aheadBytes, double spareTime) {
        int blockBytes = Math.min(chunkBytes, BlockCodec.MAX_BYTES);
        if (blockBytes < MIN_BLOCK_BYTES || !(timed || mode == Mode.ALWAYS)) {
            return Choice.RAW;
        }
        // What the wire carries while one byte is coded, and so the cores that coding at its speed takes.
        double wireShare = mode == Mode.ALWAYS ? 0 : wire.bytesPerNs() * encodeNs;
        double spare = Math.min(Math.min(mode.offer(spareTime), peerSpareTime), wire.isSettled() ? PLENTY : UNSETTLED);
        // Coding that was right to start gains even if it takes nearly all time.
        coding = spare > (coding ? Math.max(LEAST_TO_GO_ON, wireShare / 4) : Math.max(LEAST_TO_START, 2 * wireShare));
        if (!coding) {
            return Choice.RAW;
        }
        if (aheadBytes + blockBytes * savedBytes >= 2 * blockBytes * wireShare) {
            return Choice.CODE;
        }
        return compressible ? Choice.RAW_BLOCK : Choice.RAW;
    }

    /** A block has been through the codec, and has no coded bytes if it did not shrink. */
    public void onEncoded(int blockBytes, int codedBytes, long elapsedNs) {
        compressible = codedBytes > 0;
        if (compressible) {
            encodeNs = Math.min((double) Math.max(1, elapsedNs) / blockBytes, encodeNs * (1 + MAX_STEP));
            savedBytes += MAX_STEP * (1 - (double) codedBytes / blockBytes - savedBytes);
        }
    }

    /**
     * What a byte will probably take on the wire. It is at least a half, so that a chunk which is sized by this and
     * then goes raw is not very late.
     */
    public double expectedShare() {
        return coding && compressible ? Math.max(0.5, 1 - savedBytes) : 1;
    }
}
