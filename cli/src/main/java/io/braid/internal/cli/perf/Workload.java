package io.braid.internal.cli.perf;

import io.braid.collective.Communicator;
import io.braid.collective.Operation;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;

/** What can be measured. Sizes and bus bandwidth are counted as nccl-tests counts them. */
enum Workload {
    ALLREDUCE,
    REDUCE,
    BROADCAST,
    ALLGATHER,
    REDUCESCATTER,
    ALLTOALL,
    /** Every rank sends to the next and receives from the one before. */
    SENDRECV,
    /** One message goes from the first rank to the last and back, and counts for half of that time. */
    PINGPONG,
    BARRIER;

    boolean reduces() {
        return this == ALLREDUCE || this == REDUCE || this == REDUCESCATTER;
    }

    boolean hasRoot() {
        return this == REDUCE || this == BROADCAST;
    }

    boolean isPointToPoint() {
        return this == SENDRECV || this == PINGPONG;
    }

    /** Whether the size is cut into one block for each rank. */
    boolean hasBlocks() {
        return this == ALLGATHER || this == REDUCESCATTER || this == ALLTOALL;
    }

    boolean runs(boolean inPlace) {
        return inPlace ? !isPointToPoint() && this != BARRIER : this != BROADCAST;
    }

    /** The bytes over each rank's link, for one byte of the size. */
    double busFactor(int ranks) {
        double others = (ranks - 1.0) / ranks;
        return this == ALLREDUCE ? 2 * others : hasBlocks() ? others : 1;
    }

    void run(Communicator world, Tensor input, Tensor output, ReduceOp op, int root) {
        int last = world.size() - 1;
        switch (this) {
            case ALLREDUCE -> world.allReduce(input, output, op);
            case REDUCE -> world.reduce(input, output, op, root);
            case BROADCAST -> world.broadcast(output, root);
            case ALLGATHER -> world.allGather(input, output);
            case REDUCESCATTER -> world.reduceScatter(input, output, op);
            case ALLTOALL -> world.allToAll(input, output);
            case SENDRECV -> {
                Operation send = world.sendAsync(input, (world.rank() + 1) % world.size());
                world.receive(output, (world.rank() + last) % world.size());
                send.await();
            }
            case PINGPONG -> {
                if (world.rank() == 0) {
                    world.send(input, last);
                    world.receive(output, last);
                } else if (world.rank() == last) {
                    world.receive(output, 0);
                    world.send(input, 0);
                }
            }
            case BARRIER -> world.barrier();
        }
    }
}
