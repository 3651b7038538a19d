package io.braid.internal.collective.pipeline;

/** The segments of a tensor that a pipeline moves, in the order in which it moves them. Some may be empty. */
interface Segments {
    long count();

    long position(long index);

    long lengthBytes(long index);

    /** A whole tensor, from its start to its end. */
    record Consecutive(long sizeBytes, long segmentBytes) implements Segments {
        @Override
        public long count() {
            return Pipeline.ceilDiv(sizeBytes, segmentBytes);
        }

        @Override
        public long position(long index) {
            return index * segmentBytes;
        }

        @Override
        public long lengthBytes(long index) {
            return Math.min(segmentBytes, sizeBytes - position(index));
        }

        /** How many segments lie wholly before a position. */
        long countBefore(long position) {
            return position >= sizeBytes ? count() : position / segmentBytes;
        }
    }

    /**
     * The order of a ring. Each host's block is cut into {@code batches} times {@code width} segments. A batch has
     * {@code rows} rows of {@code width} segments: the first row is of {@code firstBlock}, and each further one of the
     * block before.
     */
    record Batched(BlockLayout blocks, int hosts, long batches, int width, int firstBlock, int rows)
            implements Segments {
        /** One row of the given block. */
        static Batched of(BlockLayout blocks, int hosts, int block, long segmentBytes, int maxWidth) {
            long largestBytes = 1;
            for (int host = 0; host < hosts; host++) {
                largestBytes = Math.max(largestBytes, blocks.sizeBytes(host));
            }
            long segments = Pipeline.ceilDiv(largestBytes, segmentBytes);
            int width = (int) Math.min(segments, maxWidth);
            return new Batched(blocks, hosts, Pipeline.ceilDiv(segments, width), width, block, 1);
        }

        /** The same cut, with {@code count} rows that begin {@code behind} blocks before the first of these. */
        Batched withRows(int behind, int count) {
            return new Batched(blocks, hosts, batches, width, firstBlock - behind, count);
        }

        @Override
        public long count() {
            return batches * rows * width;
        }

        @Override
        public long position(long index) {
            int block = block(index);
            return blocks.startBytes(block) + offsetBytes(index, blocks.sizeBytes(block));
        }

        @Override
        public long lengthBytes(long index) {
            long blockBytes = blocks.sizeBytes(block(index));
            return Math.min(strideBytes(blockBytes), blockBytes - offsetBytes(index, blockBytes));
        }

        int row(long index) {
            return (int) (index / width % rows);
        }

        int block(long index) {
            return Math.floorMod(firstBlock - row(index), hosts);
        }

        /** The index that a segment of these has in other rows of the same cut, which hold its block once. */
        long indexIn(Batched other, long index) {
            int otherRow = Math.floorMod(other.firstBlock - block(index), hosts);
            return (batch(index) * other.rows + otherRow) * width + index % width;
        }

        private long batch(long index) {
            return index / width / rows;
        }

        private long offsetBytes(long index, long blockBytes) {
            return Math.min(blockBytes, (batch(index) * width + index % width) * strideBytes(blockBytes));
        }

        /** Whole cache lines, which are also whole elements of any type. */
        private long strideBytes(long blockBytes) {
            return Pipeline.ceilDiv(Pipeline.ceilDiv(blockBytes, batches * width), 64) * 64;
        }
    }
}
