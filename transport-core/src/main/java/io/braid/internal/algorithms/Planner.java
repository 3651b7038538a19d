package io.braid.internal.algorithms;

import static io.braid.internal.algorithms.Signature.MAX_PAYLOAD_BYTES;
import static io.braid.internal.algorithms.Signature.NO_ROOT;

import io.braid.UsageException;
import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.internal.algorithms.Signature.Kind;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Checks a call's arguments and chooses its algorithm, from nothing that could differ between ranks that agree.
 * Thread-safe; it starts nothing.
 */
public final class Planner {
    private static final int OPS = ReduceOp.values().length;

    private final Wires wires;
    private final int rank;
    private final int size;

    /** Filled without a lock: a reducer's fields are final, and a second one does no harm. */
    private final @Nullable Reducer[] reducers = new Reducer[DataType.values().length * OPS];

    Planner(Wires wires) {
        this.wires = wires;
        this.rank = wires.rank;
        this.size = wires.size;
    }

    public Task barrier() {
        Signature signature = Signature.of(Kind.BARRIER);
        return Task.collective(signature, agreement(signature));
    }

    public Task allReduce(Span input, Span output, ReduceOp op) {
        Signature signature = Signature.of(Kind.ALL_REDUCE, input, op, NO_ROOT);
        checkOutput(signature, input, output, input.count());
        checkOverlap(signature, input, output, input, output);
        Reducer reducer = reducer(input, op);
        if (input.sizeBytes() <= MAX_PAYLOAD_BYTES) {
            return Task.collective(signature, new Butterfly.Reduce(wires, signature, reducer, input, output, 0));
        }
        if (ridesInPieces(input, 2 * (size - 1))) {
            return inPieces(
                    signature,
                    input,
                    cut -> new Butterfly.Reduce(wires, signature, reducer, cut.apply(input), cut.apply(output), 0));
        }
        return size == 1
                ? alone(signature, input, output)
                : pipelined(signature, Ring.allReduce(wires, reducer, input, output));
    }

    public Task reduce(Span input, Span output, ReduceOp op, int root) {
        checkRank("the root of reduce", root);
        Signature signature = Signature.of(Kind.REDUCE, input, op, root);
        if (rank == root) {
            checkOutput(signature, input, output, input.count());
            checkOverlap(signature, input, output, input, output);
        }
        Reducer reducer = reducer(input, op);
        if (ridesInPieces(input, size - 1)) {
            return inPieces(
                    signature,
                    input,
                    cut -> new Butterfly.Reduce(
                            wires, signature, reducer, cut.apply(input), rank == root ? cut.apply(output) : null, 0));
        }
        return size == 1
                ? alone(signature, input, output)
                : pipelined(signature, Chain.reduce(wires, reducer, input, rank == root ? output : null, root));
    }

    public Task broadcast(Span data, int root) {
        checkRank("the root of broadcast", root);
        Signature signature = Signature.of(Kind.BROADCAST, data, null, root);
        if (rank != root) {
            checkWritable(signature, data);
        }
        if (ridesInPieces(data, size - 1)) {
            return inPieces(signature, data, cut -> {
                Span piece = cut.apply(data);
                Blocks blocks = each -> each > root ? piece.sizeBytes() : 0;
                return rank == root
                        ? new Butterfly.Gather(wires, signature, blocks, piece, payload -> {})
                        : new Butterfly.Gather(wires, signature, blocks, null, into(piece));
            });
        }
        return size == 1 ? alone(signature, data, data) : pipelined(signature, Chain.broadcast(wires, data, root));
    }

    public Task allGather(Span input, Span output) {
        return allGather(Signature.of(Kind.ALL_GATHER, input, null, NO_ROOT), input, output);
    }

    public Task allGather(Span input, Span output, long[] counts) {
        if (counts.length != size) {
            throw new UsageException(
                    "allGather was given " + counts.length + " counts for " + size + " ranks: pass one for each rank");
        }
        long[] starts = new long[size + 1];
        for (int each = 0; each < size; each++) {
            if (counts[each] < 0 || counts[each] > output.count() - starts[each]) {
                throw new UsageException("allGather cannot fit the " + counts[each] + " elements of rank " + each
                        + " at index " + starts[each] + " of " + output + ": pass counts that add up to the output's");
            }
            starts[each + 1] = starts[each] + counts[each];
        }
        if (counts[rank] != input.count()) {
            throw new UsageException("allGather has counts[" + rank + "] = " + counts[rank] + ", and rank " + rank
                    + " gives " + input + ": get the counts from allGather(input.count())");
        }
        Signature signature =
                Signature.of(Kind.ALL_GATHER, output, null, NO_ROOT).withCounts(counts);
        checkOutput(signature, input, output, starts[size]);
        int elementBytes = input.type().sizeBytes();
        return gather(signature, input, output, each -> starts[each] * elementBytes);
    }

    Task allGather(Signature signature, Span input, Span output) {
        checkOutput(signature, input, output, input.count() * size);
        return gather(signature, input, output, Blocks.even(output, size));
    }

    public Task reduceScatter(Span input, Span output, ReduceOp op) {
        Signature signature = Signature.of(Kind.REDUCE_SCATTER, input, op, NO_ROOT);
        checkDivisible(signature, input);
        checkOutput(signature, input, output, input.count() / size);
        checkOverlap(signature, input, output, block(input, rank), output);
        Reducer reducer = reducer(input, op);
        if (input.sizeBytes() <= MAX_PAYLOAD_BYTES) {
            return Task.collective(
                    signature,
                    new Butterfly.Reduce(wires, signature, reducer, input, output, rank * output.sizeBytes()));
        }
        return size == 1
                ? alone(signature, input, output)
                : pipelined(signature, Ring.reduceScatter(wires, reducer, input, output));
    }

    public Task allToAll(Span input, Span output) {
        Signature signature = Signature.of(Kind.ALL_TO_ALL, input, null, NO_ROOT);
        checkDivisible(signature, input);
        checkOutput(signature, input, output, input.count());
        checkOverlap(signature, input, output, input, output);
        long inputBytes = input.sizeBytes();
        if (inputBytes <= MAX_PAYLOAD_BYTES / size) {
            long blockBytes = inputBytes / size;
            return Task.collective(
                    signature, new Butterfly.Gather(wires, signature, each -> each * inputBytes, input, payload -> {
                        for (int from = 0; from < size; from++) {
                            output.write(
                                    from * blockBytes,
                                    null,
                                    payload + from * inputBytes + rank * blockBytes,
                                    blockBytes);
                        }
                    }));
        }
        // Ranks whose numbers add up to the step's are partners, so a block is replaced in the step that sends it.
        Step swaps = Step.sequence(size, step -> {
            int partner = Math.floorMod(step - rank, size);
            Span given = block(input, partner);
            Span taken = block(output, partner);
            return partner == rank ? Step.local(() -> given.copyTo(taken)) : new Swap(wires, partner, given, taken);
        });
        return Task.collective(signature, agreement(signature).then(swaps));
    }

    public Task send(Span data, int destination) {
        checkRank("the destination of send", destination);
        return Task.transfer(2 * destination, new Transfer(wires, data, destination, true));
    }

    public Task receive(Span data, int source) {
        checkRank("the source of receive", source);
        Transfer transfer = new Transfer(wires, data, source, false);
        checkWritable(transfer, data);
        return Task.transfer(2 * source + 1, transfer);
    }

    Butterfly agreement(Signature signature) {
        return new Butterfly.Gather(wires, signature);
    }

    private Task gather(Signature signature, Span input, Span output, Blocks blocks) {
        Span own = output.slice(blocks.startBytes(rank) / input.type().sizeBytes(), input.count());
        checkOverlap(signature, input, output, input, own);
        if (output.sizeBytes() <= MAX_PAYLOAD_BYTES) {
            return Task.collective(signature, new Butterfly.Gather(wires, signature, blocks, input, into(output)));
        }
        if (size == 1) {
            return alone(signature, input, output);
        }
        // The own block is written only once the ranks agree, and before the ring's first send.
        Butterfly agreed = new Butterfly.Gather(wires, signature, each -> 0, null, payload -> input.copyTo(own));
        return Task.collective(signature, agreed.before(Ring.allGather(wires, blocks, output)));
    }

    private Task pipelined(Signature signature, Pipeline pipeline) {
        return Task.collective(signature, agreement(signature).before(pipeline));
    }

    private static Task alone(Signature signature, Span input, Span output) {
        return Task.collective(signature, Step.local(() -> input.copyTo(output)));
    }

    /** Whether a few butterflies beat a pipeline's steps. A full message counts as two empty ones. */
    private boolean ridesInPieces(Span data, int pipelineSteps) {
        long pieces = Pipeline.ceilDiv(data.sizeBytes(), MAX_PAYLOAD_BYTES);
        return pieces <= 1 || (size > 1 && 2 * pieces * Butterfly.steps(size) <= pipelineSteps);
    }

    /** @param piece makes the step for one piece, given the function that cuts that piece from a tensor */
    private static Task inPieces(Signature signature, Span data, Function<UnaryOperator<Span>, Step> piece) {
        long each = MAX_PAYLOAD_BYTES / data.type().sizeBytes();
        int pieces = (int) Math.max(1, Pipeline.ceilDiv(data.count(), each));
        return Task.collective(
                signature,
                Step.sequence(
                        pieces,
                        index -> piece.apply(
                                span -> span.slice(index * each, Math.min(each, span.count() - index * each)))));
    }

    private static Butterfly.Gather.Sink into(Span output) {
        return payload -> output.write(0, null, payload, output.sizeBytes());
    }

    private Span block(Span data, int owner) {
        long count = data.count() / size;
        return data.slice(owner * count, count);
    }

    @SuppressWarnings("EnumOrdinal")
    private Reducer reducer(Span data, ReduceOp op) {
        int index =
                data.type().ordinal() * OPS + Objects.requireNonNull(op, "op").ordinal();
        Reducer reducer = reducers[index];
        if (reducer == null) {
            reducer = new Reducer(data.type(), op, size);
            reducers[index] = reducer;
        }
        return reducer;
    }

    private void checkRank(String role, int other) {
        if (other < 0 || other >= size) {
            throw new UsageException(role + " is " + other + ": give a rank from 0 to " + (size - 1));
        }
    }

    private void checkDivisible(Signature call, Span input) {
        if (input.count() % size != 0) {
            throw new UsageException(call + " cannot be cut into " + size + " equal blocks: pad it to a multiple of "
                    + size + " elements");
        }
    }

    private static void checkOutput(Signature call, Span input, Span output, long count) {
        if (output.type() != input.type() || output.count() != count) {
            throw new UsageException(
                    "the output of " + call + " is " + output + ": pass " + input.type() + "[" + count + "]");
        }
        checkWritable(call, output);
    }

    private static void checkWritable(Object call, Span output) {
        if (output.isReadOnly()) {
            throw new UsageException(call + " cannot write to a read-only buffer: pass a writable one");
        }
    }

    /** In place means that {@code inputPart} and {@code outputPart} are the same memory. */
    private static void checkOverlap(Signature call, Span input, Span output, Span inputPart, Span outputPart) {
        if (!inputPart.isSameMemory(outputPart) && input.overlaps(output)) {
            throw new UsageException("the input and output of " + call + " overlap: pass separate memory, or for an"
                    + " operation in place the same elements (this rank's block, where the lengths differ)");
        }
    }
}
