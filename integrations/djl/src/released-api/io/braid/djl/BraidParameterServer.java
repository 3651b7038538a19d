package io.braid.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.nn.Block;
import ai.djl.training.ParameterServer;
import ai.djl.training.optimizer.Optimizer;
import io.braid.collective.Communicator;

public final class BraidParameterServer implements ParameterServer {
    public BraidParameterServer(Communicator a, Optimizer b) {}
    public Optimizer asOptimizer() { throw null; }
    public void register(Block a) { throw null; }
    public void init(String a, NDArray[] b) { throw null; }
    public void update(String a, NDArray[] b, NDArray[] c) { throw null; }
    public void close() { throw null; }
}
