package io.braid.internal.collective.algorithm;

import static io.braid.internal.util.Exceptions.notNull;

import io.braid.collective.DataType;
import io.braid.internal.collective.algorithm.CallSignature.Kind;
import io.braid.internal.collective.progress.QueuedOperation;
import io.braid.internal.collective.reduce.TensorView;
import java.util.Arrays;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Plans the operations on bytes whose length the receiver does not know. Each moves the lengths, makes the arrays, and
 * then moves the bytes as a tensor. Thread-safe; it starts nothing.
 */
public final class BytesPlanner {
    /** An operation and its result, which is valid once it has completed. */
    public record Plan<T>(QueuedOperation operation, Supplier<T> result) {}

    private static final CallSignature LENGTH = CallSignature.of(Kind.POINT_TO_POINT_BYTES);

    private final Planner planner;
    private final int rank;
    private final int size;

    BytesPlanner(Planner planner, int rank, int size) {
        this.planner = planner;
        this.rank = rank;
        this.size = size;
    }

    public Plan<byte[][]> allGather(byte[] own) {
        return allGather(Kind.ALL_GATHER_BYTES, own);
    }

    /** The allGather of a split, which does not match a caller's own allGather. */
    public Plan<byte[][]> split(byte[] own) {
        return allGather(Kind.SPLIT, own);
    }

    private Plan<byte[][]> allGather(Kind kind, byte[] own) {
        TensorView input = view(notNull(own, "the array"));
        long[] lengths = new long[size];
        byte[][] all = new byte[size][];
        QueuedOperation operation = planner.allGather(
                        CallSignature.of(kind), view(new long[] {own.length}), view(lengths))
                .then(() -> {
                    Arrays.setAll(all, each -> new byte[Math.toIntExact(lengths[each])]);
                    return planner.allGather(
                            input,
                            TensorView.concat(
                                    Arrays.stream(all).map(BytesPlanner::view).toList()),
                            lengths);
                });
        return new Plan<>(operation, () -> all);
    }

    public Plan<byte[]> broadcast(byte @Nullable [] given, int root) {
        Arguments.checkRank("the root of broadcastBytes", root, size);
        byte[][] data = {rank == root ? notNull(given, "the root's array") : new byte[0]};
        long[] length = {data[0].length};
        QueuedOperation operation = planner.broadcast(CallSignature.of(Kind.BROADCAST_BYTES, root), view(length), root)
                .then(() -> planner.broadcast(rank == root ? view(data[0]) : allocate(data, length), root));
        return new Plan<>(operation, () -> data[0]);
    }

    public QueuedOperation send(byte[] data, int destination) {
        TensorView bytes = view(notNull(data, "the array"));
        return planner.transfer(LENGTH, view(new long[] {data.length}), destination, true)
                .then(() -> planner.send(bytes, destination));
    }

    public Plan<byte[]> receive(int source) {
        byte[][] data = new byte[1][];
        long[] length = {0};
        QueuedOperation operation = planner.transfer(LENGTH, view(length), source, false)
                .then(() -> planner.receive(allocate(data, length), source));
        return new Plan<>(operation, () -> data[0]);
    }

    private static TensorView allocate(byte[][] holder, long[] length) {
        holder[0] = new byte[Math.toIntExact(length[0])];
        return view(holder[0]);
    }

    private static TensorView view(byte[] bytes) {
        return TensorView.ofArray(bytes, bytes.length, DataType.INT8);
    }

    private static TensorView view(long[] numbers) {
        return TensorView.ofArray(numbers, numbers.length, DataType.INT64);
    }
}
