package io.braid.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.training.optimizer.Optimizer;
import io.braid.UsageException;
import io.braid.collective.Communicator;
import io.braid.collective.DataType;
import io.braid.collective.Tensor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** This rank's copy of one parameter, and its gradient in memory that the network can read and write. */
final class ParameterReplica {
    private final String id;
    private final int sizeBytes;
    private NDArray weight;
    private @Nullable ByteBuffer gradient;
    private boolean holdsGradient;

    ParameterReplica(String id, NDArray weight) {
        this.id = id;
        this.weight = weight;
        long bytes = weight.size() * weight.getDataType().getNumOfBytes();
        if (bytes > Integer.MAX_VALUE) {
            throw new UsageException("parameter '" + weight.getName() + "' has " + bytes
                    + " bytes, and DJL hands over less than 2 GiB at a time; split the layer");
        }
        sizeBytes = (int) bytes;
    }

    void copyFromFirstRank(Communicator world) {
        // A buffer of its own, because an engine may keep it as the parameter's storage.
        ByteBuffer value = copy(weight, allocate());
        world.broadcast(Tensor.of(value, DataType.INT8), 0);
        if (world.rank() != 0) {
            weight.set(value);
        }
    }

    /** Copies the gradient, which DJL closes before the step is complete. */
    void holdGradient(NDArray source, NDArray currentWeight) {
        weight = currentWeight;
        copy(source, gradientBuffer());
        holdsGradient = true;
    }

    boolean holdsGradient() {
        return holdsGradient;
    }

    boolean lacksGradient() {
        return !holdsGradient && weight.hasGradient();
    }

    Tensor gradient() {
        DataType type = switch (weight.getDataType()) {
            case FLOAT32 -> DataType.FLOAT32;
            case FLOAT64 -> DataType.FLOAT64;
            case FLOAT16 -> DataType.FLOAT16;
            case BFLOAT16 -> DataType.BFLOAT16;
            default ->
                throw new UsageException("parameter '" + weight.getName() + "' is " + weight.getDataType()
                        + "; train in float32, float64, float16 or bfloat16");
        };
        return Tensor.of(gradientBuffer().clear(), type);
    }

    void applyGradient(Optimizer optimizer) {
        holdsGradient = false;
        try (NDManager scope = weight.getManager().newSubManager(weight.getDevice())) {
            optimizer.update(
                    id, weight, scope.create(gradientBuffer().clear(), weight.getShape(), weight.getDataType()));
        }
    }

    /** Allocated on first use, so that frozen layers cost nothing. */
    private ByteBuffer gradientBuffer() {
        if (gradient == null) {
            gradient = allocate();
        }
        return gradient;
    }

    private ByteBuffer allocate() {
        return ByteBuffer.allocateDirect(sizeBytes).order(ByteOrder.nativeOrder());
    }

    private static ByteBuffer copy(NDArray from, ByteBuffer to) {
        return to.clear().put(from.toByteBuffer(true)).flip();
    }
}
