package io.braid.internal.jmh;

import io.braid.internal.codec.BlockCodec;
import io.braid.internal.util.Memory;
import java.nio.ByteBuffer;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/**
 * The codec under the quick compiler, as the NCCL plugin runs it. An operation is one byte of a message, so ops/ns reads
 * as GB/s. The message has several blocks, so that the branch predictor cannot learn it.
 */
@State(Scope.Thread)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@OperationsPerInvocation(Compression.MESSAGE_BYTES)
@Warmup(iterations = 2, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@Fork(
        value = 1,
        jvmArgsAppend = {"-XX:TieredStopAtLevel=1", "-XX:+UnlockDiagnosticVMOptions", "-XX:-ImplicitNullChecks"})
public class Compression {
    static final int MESSAGE_BYTES = 4 << 20;

    private static final int BLOCKS = MESSAGE_BYTES / BlockCodec.MAX_BYTES;

    /** Under autocast, float32 holds sums of bfloat16 values. */
    public enum Gradients {
        AUTOCAST,
        BFLOAT16,
        FLOAT32
    }

    @Param
    public Gradients data = Gradients.BFLOAT16;

    private final Random random = new Random(1);
    private final BlockCodec codec = new BlockCodec();
    private final ByteBuffer message = ByteBuffer.allocateDirect(MESSAGE_BYTES);
    private final ByteBuffer coded = ByteBuffer.allocateDirect(BLOCKS * BlockCodec.MAX_CODED_BYTES);
    private final int[] codedBytes = new int[BLOCKS];

    @Setup
    public void draw() {
        for (int at = 0; at < MESSAGE_BYTES; at += Integer.BYTES) {
            int word = switch (data) {
                case AUTOCAST -> Float.floatToRawIntBits(narrowGradient() + narrowGradient() + narrowGradient());
                case BFLOAT16 -> gradientBits() >>> 16 | (gradientBits() & 0xffff_0000);
                case FLOAT32 -> gradientBits();
            };
            Memory.putInt(Memory.addressOf(message) + at, word);
        }
        encode();
    }

    @Benchmark
    public void encode() {
        for (int i = 0; i < BLOCKS; i++) {
            codedBytes[i] = codec.encode(block(i), BlockCodec.MAX_BYTES, codedBlock(i));
        }
    }

    @Benchmark
    public void decode() {
        for (int i = 0; i < BLOCKS; i++) {
            if (!codec.decode(codedBlock(i), codedBytes[i], block(i), BlockCodec.MAX_BYTES)) {
                throw new IllegalStateException("block " + i + " was not coded");
            }
        }
    }

    private long block(int index) {
        return Memory.addressOf(message) + (long) index * BlockCodec.MAX_BYTES;
    }

    private long codedBlock(int index) {
        return Memory.addressOf(coded) + (long) index * BlockCodec.MAX_CODED_BYTES;
    }

    private int gradientBits() {
        return Float.floatToRawIntBits((float) (1e-4 * random.nextGaussian() * Math.exp(0.7 * random.nextGaussian())));
    }

    private float narrowGradient() {
        return Float.intBitsToFloat(gradientBits() & 0xffff_0000);
    }
}
