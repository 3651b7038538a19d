package io.braid.internal.jmh;

import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.collective.reduce.Reducer;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.util.Memory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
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
 * Reduces one segment as the ring does, with C2's vectoriser and without it: a loop is vectorised if the first is
 * clearly faster. An operation is one byte, so ops/ns reads as GB/s.
 */
@State(Scope.Thread)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@OperationsPerInvocation(Reduction.SEGMENT_BYTES)
@Warmup(iterations = 3, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 4, time = 300, timeUnit = TimeUnit.MILLISECONDS)
public class Reduction {
    static final int SEGMENT_BYTES = 256 * 1024;

    @Param
    public DataType type = DataType.FLOAT32;

    @Param({"SUM", "MAX"})
    public ReduceOp op = ReduceOp.SUM;

    private final ByteBuffer partial = segment();
    private TensorView own = TensorView.ofBuffer(segment(), type);
    private TensorView output = own;
    private Reducer reducer = new Reducer(type, op, 2);

    @Setup
    public void applyParameters() {
        own = TensorView.ofBuffer(segment(), type);
        output = TensorView.ofBuffer(segment(), type);
        reducer = new Reducer(type, op, 2);
    }

    @Benchmark
    @Fork(1)
    public void vectorised() {
        reduce();
    }

    @Benchmark
    @Fork(value = 1, jvmArgsAppend = "-XX:-UseSuperWord")
    public void scalar() {
        reduce();
    }

    private void reduce() {
        reducer.addOwn(Memory.addressOf(partial), 1, own, 1, 0, SEGMENT_BYTES, false, output, 0);
    }

    /** These bytes are an ordinary number in every type, and no subnormal one. */
    private static ByteBuffer segment() {
        ByteBuffer bytes = ByteBuffer.allocateDirect(SEGMENT_BYTES).order(ByteOrder.nativeOrder());
        Memory.fill(Memory.addressOf(bytes), SEGMENT_BYTES, (byte) 0x3f);
        return bytes;
    }
}
