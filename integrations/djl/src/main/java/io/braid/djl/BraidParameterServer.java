package io.braid.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.training.ParameterServer;
import ai.djl.training.optimizer.Optimizer;
import io.braid.UsageException;
import io.braid.collective.Communicator;
import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Keeps one model equal on every rank: parameters start from rank 0's values, and each step applies the average of all
 * ranks' gradients. A rank trains on one device. Not thread-safe.
 *
 * <p>DJL names parameters by random ids and updates them in the order of a hash table, which differs from process to
 * process. So ranks match parameters by the order in which they were registered, and gradients are held until the
 * step's last one arrives. They then go as one operation for each data type.
 */
public final class BraidParameterServer implements ParameterServer {
    private final Communicator world;
    private final Optimizer optimizer;
    private final Map<String, ParameterReplica> replicas = new LinkedHashMap<>();
    private int missingCount;

    /**
     * Creates this rank's server.
     *
     * @param world the ranks that train the model; the caller closes it
     * @param optimizer set up in the same way on every rank
     */
    public BraidParameterServer(Communicator world, Optimizer optimizer) {
        this.world = world;
        this.optimizer = optimizer;
    }

    /**
     * This server as an optimizer, which is the only way into DJL's {@code Trainer}. Call {@link #register} after
     * {@code Trainer.initialize}.
     */
    public Optimizer asOptimizer() {
        return new Optimizer(Optimizer.sgd()) {
            @Override
            public void update(String parameterId, NDArray weight, NDArray gradient) {
                BraidParameterServer.this.update(parameterId, new NDArray[] {gradient}, new NDArray[] {weight});
            }
        };
    }

    /** A collective that does {@link #init} for every parameter of an initialised block. */
    public void register(Block block) {
        for (Parameter parameter : block.getParameters().values()) {
            init(parameter.getId(), new NDArray[] {parameter.getArray()});
        }
    }

    /** A collective that gives a new parameter rank 0's value. A {@code ParameterStore} calls it on first use. */
    @Override
    public void init(String parameterId, NDArray[] value) {
        if (!replicas.containsKey(parameterId)) {
            ParameterReplica replica = new ParameterReplica(parameterId, only(value));
            replica.copyFromFirstRank(world);
            replicas.put(parameterId, replica);
        }
    }

    /** Takes one parameter's gradient. The call for the step's last parameter is a collective, and updates them all. */
    @Override
    public void update(String parameterId, NDArray[] grads, NDArray[] params) {
        ParameterReplica replica = replicas.get(parameterId);
        if (replica == null) {
            throw new UsageException("parameter '" + only(params).getName()
                    + "' is not registered; call register(block) after Trainer.initialize");
        }
        if (replica.holdsGradient()) {
            throw new UsageException("parameter '" + only(params).getName() + "' got a second gradient while "
                    + missingCount + " others have none; train on one device a rank, and freeze the parameters"
                    + " that are not updated");
        }
        replica.holdGradient(only(grads), only(params));
        if (missingCount > 0) {
            missingCount--;
        } else {
            // Counted anew at each step's first gradient, because layers can be frozen and thawed between steps.
            missingCount = (int) replicas.values().stream()
                    .filter(ParameterReplica::lacksGradient)
                    .count();
        }
        if (missingCount == 0) {
            step();
        }
    }

    /** Drops the gradient buffers. The communicator stays open. */
    @Override
    public void close() {
        replicas.clear();
    }

    private void step() {
        List<ParameterReplica> trained = replicas.values().stream()
                .filter(ParameterReplica::holdsGradient)
                .toList();
        Map<DataType, List<Tensor>> gradients = new EnumMap<>(DataType.class);
        for (ParameterReplica replica : trained) {
            Tensor gradient = replica.gradient();
            gradients
                    .computeIfAbsent(gradient.type(), type -> new ArrayList<>())
                    .add(gradient);
        }
        gradients.values().forEach(parts -> world.allReduce(Tensor.concat(parts), ReduceOp.AVERAGE));
        trained.forEach(replica -> replica.applyGradient(optimizer));
    }

    private static NDArray only(NDArray[] perDevice) {
        if (perDevice.length != 1) {
            throw new UsageException(
                    "the model is on " + perDevice.length + " devices; start one rank for each device instead");
        }
        return perDevice[0];
    }
}
