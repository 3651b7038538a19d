package io.braid.internal.codec;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.util.Memory;
import io.braid.testing.Fuzzing;
import io.braid.testing.Repeats;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.ToIntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

public class BlockCodecTest {
    private static final int MARGIN_BYTES = 64;
    private static final BlockCodec CODEC = new BlockCodec();
    private static final Area INPUT = new Area();
    private static final Area CODED = new Area();
    private static final Area OUTPUT = new Area();

    /** Each draws a 32-bit word. */
    @SuppressWarnings("ImmutableEnumChecker")
    enum Data {
        NOISE(Random::nextInt),
        ZEROS(random -> 0),
        CONSTANT(random -> 0x3fc0_12ff),
        NANS(random -> 0x7f80_0001 | random.nextInt()),
        FLOAT32(Data::gradient),
        BFLOAT16(random -> gradient(random) >>> 16 | (gradient(random) & 0xffff_0000)),
        AUTOCAST(random -> Float.floatToRawIntBits(narrow(gradient(random)) + narrow(gradient(random)))),
        RARELY_NOT_ZERO(random -> random.nextInt(400) == 0 ? random.nextInt() : 0),
        OFTEN_NOT_ZERO(random -> random.nextInt(8) == 0 ? random.nextInt() : 0),
        TWO_VALUES(random -> random.nextInt() & 0x8001_0204),
        /** Each value is half as likely as the one before, which makes the deepest tree. */
        GEOMETRIC(random -> Integer.numberOfTrailingZeros(random.nextInt()) * 0x0101_0101),
        LONG_TAIL(random -> random.nextInt() >>> random.nextInt(32));

        private final ToIntFunction<Random> word;

        Data(ToIntFunction<Random> word) {
            this.word = word;
        }

        byte[] draw(int sizeBytes, Random random) {
            ByteBuffer words = ByteBuffer.allocate(sizeBytes + Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
            while (words.position() < sizeBytes) {
                words.putInt(word.applyAsInt(random));
            }
            return Arrays.copyOf(words.array(), sizeBytes);
        }

        private static int gradient(Random random) {
            return Float.floatToRawIntBits((float) (random.nextGaussian() * 1e-4));
        }

        private static float narrow(int bits) {
            return Float.intBitsToFloat(bits & 0xffff_0000);
        }
    }

    /** Native memory with margins that nothing may write to. */
    private static final class Area {
        private final ByteBuffer memory = ByteBuffer.allocateDirect(BlockCodec.MAX_CODED_BYTES + 3 * MARGIN_BYTES);
        private int start;
        private int sizeBytes;
        private byte filler;

        long open(int alignment, int size, int fill) {
            start = MARGIN_BYTES + alignment;
            sizeBytes = size;
            filler = (byte) fill;
            Memory.fill(Memory.addressOf(memory), start + size + MARGIN_BYTES, filler);
            return Memory.addressOf(memory) + start;
        }

        long put(int alignment, byte[] bytes, int fill) {
            long address = open(alignment, bytes.length, fill);
            memory.put(start, bytes);
            return address;
        }

        byte[] read(int count) {
            for (int i = 1; i <= MARGIN_BYTES; i++) {
                if (memory.get(start - i) != filler || memory.get(start + sizeBytes + i - 1) != filler) {
                    throw new AssertionError("a write out of bounds");
                }
            }
            byte[] bytes = new byte[count];
            memory.get(start, bytes);
            return bytes;
        }
    }

    /** Empty if the block does not shrink. */
    private static byte[] encode(byte[] block, int alignment, int fill) {
        long to = CODED.open(alignment, BlockCodec.MAX_CODED_BYTES, fill);
        return CODED.read(CODEC.encode(INPUT.put(alignment, block, fill), block.length, to));
    }

    /** Null if the bytes are refused. */
    private static byte[] decode(byte[] coded, int blockBytes, int alignment, int fill) {
        long to = OUTPUT.open(alignment, blockBytes, 0);
        boolean decoded = CODEC.decode(CODED.put(alignment, coded, fill), coded.length, to, blockBytes);
        byte[] block = OUTPUT.read(blockBytes);
        if (!decoded && !Arrays.equals(block, new byte[blockBytes])) {
            throw new AssertionError("a refused block was written");
        }
        return decoded ? block : null;
    }

    private static void checkRoundTrip(byte[] block, int alignment) {
        byte[] coded = encode(block, alignment, 0x5a);
        if (coded.length > 0
                && (coded.length >= block.length
                        || !Arrays.equals(decode(coded, block.length, alignment * 3 % 8, 0), block))) {
            throw new AssertionError(block.length + " bytes at alignment " + alignment + " do not come back");
        }
    }

    @ParameterizedTest
    @EnumSource
    void shouldRestoreEveryBitAtAnyLengthAndAlignment(Data data) {
        Random random = new Random(data.name().hashCode());
        byte[] all = data.draw(BlockCodec.MAX_BYTES + 3, random);
        for (int length = 0; length < 2400; length++) {
            checkRoundTrip(Arrays.copyOfRange(all, length % 3, length % 3 + length), random.nextInt(8));
        }
        for (int i = 0; i < Repeats.of(40); i++) {
            int length = i < 34 ? BlockCodec.MAX_BYTES - i : random.nextInt(BlockCodec.MAX_BYTES);
            checkRoundTrip(Arrays.copyOfRange(all, i % 4, i % 4 + length), i % 8);
        }
    }

    /** The sample then says nothing of most of the block. */
    @Test
    void shouldRestoreBlocksThatChangeTheirKind() {
        Random random = new Random(1);
        for (int i = 0; i < Repeats.of(300); i++) {
            ByteBuffer block = ByteBuffer.allocate(1 + random.nextInt(40_000));
            while (block.hasRemaining()) {
                Data data = Data.values()[random.nextInt(Data.values().length)];
                block.put(data.draw(1 + random.nextInt(block.remaining()), random));
            }
            checkRoundTrip(block.array(), random.nextInt(8));
        }
    }

    @ParameterizedTest
    @CsvSource({"ZEROS, 1000", "RARELY_NOT_ZERO, 50", "AUTOCAST, 2.1", "BFLOAT16, 1.48", "FLOAT32, 1.19"})
    void shouldShrinkNumbersNearlyToTheirEntropy(Data data, double ratio) {
        byte[] coded = encode(data.draw(BlockCodec.MAX_BYTES, new Random(1)), 0, 0);

        assertThat(coded.length).isBetween(1, (int) (BlockCodec.MAX_BYTES / ratio));
    }

    @Test
    void shouldLeaveNoiseAlone() {
        assertThat(encode(Data.NOISE.draw(BlockCodec.MAX_BYTES, new Random(1)), 0, 0))
                .isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void shouldPutNothingButTheBlockOnTheWire(Data data) {
        Random random = new Random(1);
        for (int i = 0; i < 30; i++) {
            byte[] block = data.draw(5000 + 37 * i, random);
            assertThat(encode(block, 0, 0xff)).isEqualTo(encode(block, 0, 0));
        }
    }

    @Test
    void shouldAllocateNothing() {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        byte[] block = Data.AUTOCAST.draw(20_000, new Random(1));
        checkRoundTrip(block, 0);
        long from = INPUT.put(0, block, 0);
        long coded = CODED.open(0, BlockCodec.MAX_CODED_BYTES, 0);
        long before = threads.getCurrentThreadAllocatedBytes();

        for (int i = 0; i < 1000; i++) {
            CODEC.decode(coded, CODEC.encode(from, block.length, coded), from, block.length);
        }

        assertThat(threads.getCurrentThreadAllocatedBytes() - before)
                .as("less than an object a block")
                .isLessThan(16_000);
    }

    @Test
    void shouldStayInsideItsBuffersWhateverItDecodes(@TempDir Path scratch) throws Exception {
        List<byte[]> seeds = new ArrayList<>();
        for (Data data : Data.values()) {
            byte[] coded = encode(data.draw(1100, new Random(1)), 0, 0);
            seeds.add(ByteBuffer.allocate(Integer.BYTES + coded.length)
                    .putInt(1100)
                    .put(coded)
                    .array());
        }
        Fuzzing.run(BlockCodecTest.class, Repeats.of(40_000), scratch, seeds);
    }

    /** A read beyond the input would make the result depend on what lies there. */
    public static void fuzzerTestOneInput(byte[] input) {
        if (input.length < Integer.BYTES) {
            return;
        }
        int blockBytes = Math.floorMod(ByteBuffer.wrap(input).getInt(), BlockCodec.MAX_BYTES + 1);
        byte[] coded = Arrays.copyOfRange(input, Integer.BYTES, input.length);
        if (!Arrays.equals(decode(coded, blockBytes, 0, 0), decode(coded, blockBytes, 0, 0xff))) {
            throw new AssertionError("a read out of bounds");
        }
    }
}
