package io.braid.internal.collective.progress;

import org.jspecify.annotations.Nullable;

/**
 * Heap that a process keeps for ending a group after the rest has run out. A failed call may return only once its links
 * have handed the tensors back, and closing a link allocates.
 */
final class HeapReserve {
    /** G1 gains room only in whole regions. An array of half a region has one to itself, and the heap about 2,048. */
    private static final int BYTES =
            (int) Math.max(512 << 10, Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 2048));

    private static volatile byte @Nullable [] reserve;

    private HeapReserve() {}

    static void ensure() {
        if (reserve == null) {
            reserve = new byte[BYTES];
        }
    }

    static void release() {
        reserve = null;
    }
}
