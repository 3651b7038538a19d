package io.braid.internal.collective.reduce;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.collective.DataType;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class TensorViewTest {
    private static final int BYTES = 40;

    private final byte[] array = new byte[BYTES];

    /** The first two are the same memory. */
    private final List<TensorView> memories = List.of(
            TensorView.ofArray(array, BYTES, DataType.INT8),
            TensorView.ofBuffer(ByteBuffer.wrap(array), DataType.INT8),
            TensorView.ofArray(new byte[BYTES], BYTES, DataType.INT8),
            TensorView.ofBuffer(ByteBuffer.allocateDirect(BYTES), DataType.INT8));

    @Test
    void shouldFindExactlyTheOverlapsThatMarkingEachByteFinds() {
        SplittableRandom random = new SplittableRandom(1);
        for (int round = 0; round < 5000; round++) {
            BitSet ourBytes = new BitSet();
            BitSet theirBytes = new BitSet();
            TensorView ours = randomView(random, ourBytes);
            TensorView theirs = randomView(random, theirBytes);

            assertThat(ours.overlapsItself()).as("round %d", round).isEqualTo(ourBytes.cardinality() < ours.count());
            assertThat(ours.overlaps(theirs)).as("round %d", round).isEqualTo(ourBytes.intersects(theirBytes));
        }
    }

    /** Comparing each piece with each would take 90 billion steps. */
    @Test
    void shouldCompareViewsOfVeryManyPieces() {
        int pieces = 300_000;
        TensorView whole = TensorView.ofArray(new byte[2 * pieces], 2 * pieces, DataType.INT8);
        List<TensorView> even = new ArrayList<>();
        List<TensorView> odd = new ArrayList<>();
        for (long i = 0; i < pieces; i++) {
            even.add(whole.slice(2 * i, 1));
            odd.add(whole.slice(2 * (pieces - i) - 1, 1));
        }

        assertThat(TensorView.concat(even).overlaps(TensorView.concat(odd))).isFalse();
    }

    private TensorView randomView(SplittableRandom random, BitSet covered) {
        List<TensorView> parts = new ArrayList<>();
        for (int count = 1 + random.nextInt(6); count > 0; count--) {
            int memory = random.nextInt(memories.size());
            int length = random.nextInt(random.nextBoolean() ? 4 : 20);
            int offset = random.nextInt(BYTES - length + 1);
            parts.add(memories.get(memory).slice(offset, length));
            int first = Math.max(1, memory) * BYTES + offset;
            covered.set(first, first + length);
        }
        return TensorView.concat(parts);
    }
}
