package io.braid.internal.collective.pipeline;

import io.braid.internal.collective.reduce.TensorView;

/**
 * The part of a tensor that a rank holds. The methods take a segment of the whole tensor, which may lie partly or wholly
 * outside it.
 */
record TensorPart(TensorView view, long startBytes) {
    /** As {@link TensorView#receiveAddress}. */
    long receiveAddress(long position, long lengthBytes, long slot) {
        return overlapBytes(position, lengthBytes) == lengthBytes
                ? view.receiveAddress(position - startBytes, lengthBytes, slot)
                : slot;
    }

    void copyFrom(long slot, long position, long lengthBytes) {
        long first = Math.max(position, startBytes);
        view.write(first - startBytes, null, slot + first - position, overlapBytes(position, lengthBytes));
    }

    void copyTo(long slot, long position, long lengthBytes) {
        long first = Math.max(position, startBytes);
        view.read(first - startBytes, null, slot + first - position, overlapBytes(position, lengthBytes));
    }

    private long overlapBytes(long position, long lengthBytes) {
        long end = Math.min(position + lengthBytes, startBytes + view.sizeBytes());
        return Math.max(0, end - Math.max(position, startBytes));
    }
}
