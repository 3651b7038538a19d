package io.braid.internal.collective.algorithm;

import io.braid.UsageException;
import io.braid.internal.collective.pipeline.BlockLayout;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.util.Exceptions;

/** Checks of a call's arguments. Each throws a {@link UsageException}. */
final class Arguments {
    private Arguments() {}

    /** The blocks into which a caller's counts, one for each of {@code size} ranks, cut all of a tensor. */
    static BlockLayout layout(String method, String name, long[] counts, TensorView data, int size) {
        if (Exceptions.notNull(counts, name).length != size) {
            throw new UsageException(method + " was given " + counts.length + " " + name + " for " + size
                    + " ranks: pass one for each rank");
        }
        long[] starts = new long[size + 1];
        for (int each = 0; each < size; each++) {
            if (counts[each] < 0 || counts[each] > data.count() - starts[each]) {
                throw new UsageException(method + " cannot fit the " + counts[each] + " elements of rank " + each
                        + " at index " + starts[each] + " of " + data + ": pass " + name + " that add up to its count");
            }
            starts[each + 1] = starts[each] + counts[each];
        }
        if (starts[size] != data.count()) {
            throw new UsageException("the " + name + " of " + method + " add up to " + starts[size]
                    + ", and not to all of " + data + ": pass " + data.type() + "[" + starts[size] + "]");
        }
        int elementBytes = data.type().sizeBytes();
        return each -> starts[each] * elementBytes;
    }

    static void checkRank(String role, int other, int size) {
        if (other < 0 || other >= size) {
            throw new UsageException(role + " is " + other + ": give a rank from 0 to " + (size - 1));
        }
    }

    static void checkDivisible(CallSignature call, TensorView input, int size, boolean takesCounts) {
        if (input.count() % size != 0) {
            throw new UsageException(call + " cannot be cut into " + size + " equal blocks: pad it to a multiple of "
                    + size + " elements" + (takesCounts ? ", or pass counts" : ""));
        }
    }

    static void checkOutput(CallSignature call, TensorView input, TensorView output, long count) {
        if (output.type() != input.type() || output.count() != count) {
            throw new UsageException(
                    "the output of " + call + " is " + output + ": pass " + input.type() + "[" + count + "]");
        }
        checkWritable(call, output);
    }

    static void checkWritable(Object call, TensorView output) {
        if (output.isReadOnly()) {
            throw new UsageException(call + " cannot write to a read-only buffer: pass a writable one");
        }
        checkDistinctPieces(call, output);
    }

    /** Ranks that do not write the tensor check it too, so that a program which all ranks run is refused on all. */
    static void checkDistinctPieces(Object call, TensorView output) {
        if (output.overlapsItself()) {
            throw repeatedMemory(call, output);
        }
    }

    private static UsageException repeatedMemory(Object call, TensorView tensor) {
        return new UsageException(call + " cannot write to " + tensor + ", whose pieces overlap: name memory that is"
                + " shared, such as tied weights, only once in Tensor.concat");
    }

    /** The output may be this rank's block of the input, unless another block is the same memory. */
    static void checkInPlaceBlock(CallSignature signature, TensorView input, TensorView ownBlock, TensorView output) {
        checkOverlap(signature, input, output, ownBlock, output);
        if (input.overlapsItself() && input.overlaps(output)) {
            throw repeatedMemory(signature, input);
        }
    }

    /** In place means that {@code inputPart} and {@code outputPart} are the same memory. */
    static void checkOverlap(
            CallSignature call, TensorView input, TensorView output, TensorView inputPart, TensorView outputPart) {
        if (!inputPart.isSameMemory(outputPart) && input.overlaps(output)) {
            throw new UsageException("the input and output of " + call + " overlap: pass separate memory, or for an"
                    + " operation in place the same elements (this rank's block, where the lengths differ)");
        }
    }
}
