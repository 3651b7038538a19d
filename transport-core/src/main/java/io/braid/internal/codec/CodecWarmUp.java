package io.braid.internal.codec;

import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Threads;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Has the JIT compile the codec, on a thread of its own. Interpreted, the codec carries less than 100 Mbit/s, so a link
 * that used it would keep its wire waiting. Thread-safe.
 */
public final class CodecWarmUp {
    private static final int BLOCK_BYTES = 16 << 10;

    /** For coding and decoding together. The interpreter takes about 80 ns a byte, and compiled code 2 to 5. */
    private static final long COMPILED_NS = 8L * BLOCK_BYTES;

    /** On a core that never gets to that speed, the JIT has long been done by then. */
    private static final int MAX_ROUNDS = 2000;

    private static final AtomicBoolean started = new AtomicBoolean();
    private static volatile boolean done;

    private CodecWarmUp() {}

    /** Only the first call in a process does anything. */
    public static void start() {
        try {
            if (started.compareAndSet(false, true)) {
                Threads.daemon("braid-codec-warm-up", CodecWarmUp::run).start();
            }
        } catch (OutOfMemoryError e) {
            Log.debug("no thread for the codec's warm-up: " + e.getMessage());
            started.set(false);
        }
    }

    public static boolean isDone() {
        return done;
    }

    private static void run() {
        long block = Memory.allocate(BLOCK_BYTES + BlockCodec.MAX_CODED_BYTES);
        long coded = block + BLOCK_BYTES;
        SplittableRandom random = new SplittableRandom(0);
        // These words have a plane of each kind.
        for (int at = 0; at < BLOCK_BYTES; at += Integer.BYTES) {
            Memory.putInt(block + at, random.nextInt() & (at % 512 == 0 ? -1 : 0x07ff_0f00));
        }
        BlockCodec codec = new BlockCodec();
        long roundNs = Long.MAX_VALUE;
        for (int round = 0; round < MAX_ROUNDS && roundNs > COMPILED_NS; round++) {
            long fromNs = System.nanoTime();
            codec.decode(coded, codec.encode(block, BLOCK_BYTES, coded), block, BLOCK_BYTES);
            roundNs = System.nanoTime() - fromNs;
        }
        Memory.free(block);
        done = true;
    }
}
