package io.braid.internal.cli.perf;

import io.braid.collective.Communicator;
import io.braid.collective.Operation;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;
import java.util.Arrays;

/** What can be measured. Sizes and bus bandwidth are counted as nccl-tests counts them. */
enum Workload {
    ALLREDUCE,
    REDUCE,
    BROADCAST,
    ALLGATHER,
    REDUCESCATTER,
    ALLTOALL,
    /** The allToAll that takes counts, all of which are the same here. */
    ALLTOALLV,
    GATHER,
    SCATTER,
    /** Every rank sends to the next and receives from the one before. */
    SENDRECV,
    /** One message goes from the first rank to the last and back, and counts for half of that time. */
    PINGPONG,
    BARRIER,
    ALLGATHERBYTES,
    BROADCASTBYTES,
    SENDRECVBYTES;

    /** Whether it moves arrays whose length the receiver does not know. */
    boolean movesArrays() {
        return this == ALLGATHERBYTES || this == BROADCASTBYTES || this == SENDRECVBYTES;
    }

    boolean reduces() {
        return this == ALLREDUCE || this == REDUCE || this == REDUCESCATTER;
    }

    boolean hasRoot() {
        return this == REDUCE || this == BROADCAST || this == GATHER || this == SCATTER || this == BROADCASTBYTES;
    }

    boolean isPointToPoint() {
        return this == SENDRECV || this == PINGPONG || this == SENDRECVBYTES;
    }

    /** Whether the size is cut into one block for each rank. */
    boolean hasBlocks() {
        return gathers() || scatters() || this == ALLTOALL || this == ALLTOALLV;
    }

    /** Whether the input is only one block. */
    boolean gathers() {
        return this == ALLGATHER || this == GATHER || this == ALLGATHERBYTES;
    }

    /** Whether the output is only one block. */
    boolean scatters() {
        return this == REDUCESCATTER || this == SCATTER;
    }

    boolean runs(boolean inPlace) {
        return inPlace
                ? !isPointToPoint() && !movesArrays() && this != BARRIER && this != ALLTOALLV
                : this != BROADCAST;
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
            case ALLTOALLV -> {
                long[] counts = new long[world.size()];
                Arrays.fill(counts, input.count() / world.size());
                world.allToAll(input, counts, output, counts);
            }
            case GATHER -> world.gather(input, output, root);
            case SCATTER -> world.scatter(input, output, root);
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
            case ALLGATHERBYTES, BROADCASTBYTES, SENDRECVBYTES ->
                throw new IllegalStateException(this + " takes arrays");
        }
    }

    /** Returns the arrays that make up the output. */
    byte[][] run(Communicator world, byte[] input, int root) {
        return switch (this) {
            case ALLGATHERBYTES -> world.allGatherBytes(input);
            case BROADCASTBYTES -> new byte[][] {world.broadcastBytes(input, root)};
            case SENDRECVBYTES -> {
                Operation send = world.sendBytesAsync(input, (world.rank() + 1) % world.size());
                byte[] received = world.receiveBytes((world.rank() + world.size() - 1) % world.size());
                send.await();
                yield new byte[][] {received};
            }
            default -> throw new IllegalStateException(this + " takes tensors");
        };
    }
}
