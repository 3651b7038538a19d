package io.braid.collective;

import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.LongStream;

/**
 * One random operation, checked against a plain reference. All ranks draw the same operation from the seed, and each
 * its own memory layout. The numbers are small enough to be exact in every type, in whatever order they are combined.
 */
final class RandomOperation {
    enum Kind {
        ALL_REDUCE,
        REDUCE,
        BROADCAST,
        ALL_GATHER,
        ALL_GATHER_VARYING,
        REDUCE_SCATTER,
        ALL_TO_ALL,
        SEND_RECEIVE
    }

    private final Communicator world;
    private final int rank;
    private final int size;
    private final long seed;
    private final Kind kind;
    private final Random shared;
    private final Random own;
    private final DataType type;
    private final ReduceOp op;
    private final int count;
    private final int root;
    private final boolean inPlace;
    private final boolean async;

    RandomOperation(Communicator world, Kind kind, long seed, int maxBytes) {
        this.world = world;
        this.rank = world.rank();
        this.size = world.size();
        this.kind = kind;
        this.seed = seed;
        this.shared = new Random(new Random(seed).nextLong());
        this.own = new Random(shared.nextLong() * (rank + 1));
        this.type = pick(DataType.values());
        this.op = pick(ReduceOp.values());
        this.count = switch (shared.nextInt(6)) {
            case 0 -> shared.nextInt(2 * size + 1);
            case 1 -> shared.nextInt(3000);
            // Around the most that fits in the first message.
            case 2 -> (32 * 1024 - 32) / type.sizeBytes() + shared.nextInt(3) - 1;
            default -> shared.nextInt(maxBytes / type.sizeBytes());
        };
        this.root = shared.nextInt(size);
        this.inPlace = own.nextBoolean();
        this.async = own.nextBoolean();
    }

    void run() {
        switch (kind) {
            case ALL_REDUCE, REDUCE -> reduce();
            case BROADCAST -> broadcast();
            case ALL_GATHER, ALL_GATHER_VARYING -> allGather();
            case REDUCE_SCATTER -> reduceScatter();
            case ALL_TO_ALL -> allToAll();
            case SEND_RECEIVE -> sendReceive();
        }
    }

    private void reduce() {
        GuardedTensor input = values(count, i -> value(rank, i));
        GuardedTensor output = inPlace ? input : blank(count);
        if (kind == Kind.ALL_REDUCE && async) {
            world.allReduceAsync(input.tensor(), output.tensor(), op).await();
        } else if (kind == Kind.ALL_REDUCE) {
            world.allReduce(input.tensor(), output.tensor(), op);
        } else if (async) {
            world.reduceAsync(input.tensor(), output.tensor(), op, root).await();
        } else {
            world.reduce(input.tensor(), output.tensor(), op, root);
        }
        boolean receives = kind == Kind.ALL_REDUCE || rank == root;
        if (receives) {
            output.check(this::reduced, this);
        }
        if (!receives || !inPlace) {
            input.check(i -> value(rank, i), this);
        }
    }

    private void broadcast() {
        GuardedTensor data = values(count, i -> value(rank, i));
        if (async) {
            world.broadcastAsync(data.tensor(), root).await();
        } else {
            world.broadcast(data.tensor(), root);
        }
        data.check(i -> value(root, i), this);
    }

    private void allGather() {
        long[] counts = new long[size];
        for (int each = 0; each < size; each++) {
            counts[each] =
                    kind == Kind.ALL_GATHER ? count / size : shared.nextInt(3) * shared.nextInt(count / size + 2);
        }
        int start = (int) LongStream.of(counts).limit(rank).sum();
        int total = (int) LongStream.of(counts).sum();
        GuardedTensor output = inPlace ? values(total, i -> value(rank, i - start)) : blank(total);
        Tensor input = inPlace
                ? output.tensor().slice(start, counts[rank])
                : values((int) counts[rank], i -> value(rank, i)).tensor();
        long[] told = kind == Kind.ALL_GATHER ? counts : world.allGather(input.count());
        if (kind == Kind.ALL_GATHER && async) {
            world.allGatherAsync(input, output.tensor()).await();
        } else if (kind == Kind.ALL_GATHER) {
            world.allGather(input, output.tensor());
        } else if (async) {
            world.allGatherAsync(input, output.tensor(), told).await();
        } else {
            world.allGather(input, output.tensor(), told);
        }
        double[] expected = new double[total];
        for (int each = 0, next = 0; each < size; each++) {
            for (int i = 0; i < counts[each]; i++) {
                expected[next++] = value(each, i);
            }
        }
        output.check(i -> expected[i], this);
    }

    private void reduceScatter() {
        int block = count / size;
        GuardedTensor input = values(block * size, i -> value(rank, i));
        GuardedTensor output = inPlace ? input : blank(block);
        int start = inPlace ? rank * block : 0;
        if (async) {
            world.reduceScatterAsync(input.tensor(), output.tensor().slice(start, block), op)
                    .await();
        } else {
            world.reduceScatter(input.tensor(), output.tensor().slice(start, block), op);
        }
        output.check(start, block, i -> reduced(rank * block + i), this);
    }

    private void allToAll() {
        int block = count / size;
        GuardedTensor input = values(block * size, i -> value(rank, i));
        GuardedTensor output = inPlace ? input : blank(block * size);
        if (async) {
            world.allToAllAsync(input.tensor(), output.tensor()).await();
        } else {
            world.allToAll(input.tensor(), output.tensor());
        }
        output.check(i -> value(i / block, rank * block + i % block), this);
    }

    private void sendReceive() {
        int source = Math.floorMod(rank - root, size);
        Tensor sent = values(count, i -> value(rank, i)).tensor();
        GuardedTensor received = blank(count);
        Operation pending;
        if (async) {
            pending = world.sendAsync(sent, (rank + root) % size);
            world.receive(received.tensor(), source);
        } else {
            pending = world.receiveAsync(received.tensor(), source);
            world.send(sent, (rank + root) % size);
        }
        pending.await();
        received.check(i -> value(source, i), this);
    }

    private GuardedTensor values(int length, IntToDoubleFunction content) {
        return new GuardedTensor(type, length, content, own);
    }

    private <T> T pick(T[] choices) {
        return choices[shared.nextInt(choices.length)];
    }

    private GuardedTensor blank(int length) {
        return values(length, i -> 99);
    }

    private double value(int owner, int index) {
        int hash =
                (int) (((index * 0x9e37_79b9_7f4a_7c15L + owner * 0xc2b2_ae3d_27d4_eb4fL + seed) * (index | 1)) >>> 40);
        if (op == ReduceOp.PRODUCT) {
            return (hash % 2 == 0 ? 1 : -1) * (owner < 6 && hash % 3 == 0 ? 2 : 1);
        }
        return owner < 32 ? hash % 7 - 3 : hash % 3 - 1;
    }

    private double reduced(int index) {
        double result = value(0, index);
        for (int owner = 1; owner < size; owner++) {
            double next = value(owner, index);
            result = switch (op) {
                case SUM, AVERAGE -> result + next;
                case PRODUCT -> result * next;
                case MIN -> Math.min(result, next);
                case MAX -> Math.max(result, next);
            };
        }
        return op == ReduceOp.AVERAGE ? result / size : result;
    }

    @Override
    public String toString() {
        return "seed " + seed + ", " + world + ": " + kind + " of " + count + " " + type + ", " + op + ", root " + root
                + (inPlace ? ", in place" : "") + (async ? ", async" : "");
    }
}
