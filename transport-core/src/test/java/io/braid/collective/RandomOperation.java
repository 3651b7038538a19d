package io.braid.collective;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import java.util.concurrent.CompletableFuture;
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
        REDUCE_SCATTER_VARYING,
        ALL_TO_ALL,
        SEND_RECEIVE,
        GATHER,
        SCATTER,
        ALL_TO_ALL_VARYING,
        BYTES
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
            case REDUCE_SCATTER, REDUCE_SCATTER_VARYING -> reduceScatter();
            case ALL_TO_ALL -> allToAll();
            case SEND_RECEIVE -> sendReceive();
            case GATHER -> gather();
            case SCATTER -> scatter();
            case ALL_TO_ALL_VARYING -> allToAllVarying();
            case BYTES -> bytes();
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
        long[] counts = counts(kind == Kind.ALL_GATHER);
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
        boolean even = kind == Kind.REDUCE_SCATTER;
        long[] counts = counts(even);
        int first = (int) LongStream.of(counts).limit(rank).sum();
        int block = (int) counts[rank];
        GuardedTensor input = values((int) LongStream.of(counts).sum(), i -> value(rank, i));
        GuardedTensor output = inPlace ? input : blank(block);
        int start = inPlace ? first : 0;
        Tensor own = output.tensor().slice(start, block);
        if (even && async) {
            world.reduceScatterAsync(input.tensor(), own, op).await();
        } else if (even) {
            world.reduceScatter(input.tensor(), own, op);
        } else if (async) {
            world.reduceScatterAsync(input.tensor(), own, counts, op).await();
        } else {
            world.reduceScatter(input.tensor(), own, counts, op);
        }
        output.check(start, block, i -> reduced(first + i), this);
        input.check(0, first, i -> value(rank, i), this);
        input.check(first + block, Integer.MAX_VALUE, i -> value(rank, first + block + i), this);
    }

    private long[] counts(boolean even) {
        long[] counts = new long[size];
        for (int each = 0; each < size; each++) {
            counts[each] = even ? count / size : shared.nextInt(3) * shared.nextInt(count / size + 2);
        }
        return counts;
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

    private void gather() {
        int block = count / size;
        boolean within = inPlace && rank == root;
        GuardedTensor output = within ? values(block * size, i -> value(rank, i - rank * block)) : blank(block * size);
        Tensor input = within
                ? output.tensor().slice((long) rank * block, block)
                : values(block, i -> value(rank, i)).tensor();
        Tensor given = rank == root || inPlace ? output.tensor() : null;
        if (async) {
            world.gatherAsync(input, given, root).await();
        } else {
            world.gather(input, given, root);
        }
        output.check(i -> rank == root ? value(i / block, i % block) : 99, this);
    }

    private void scatter() {
        int block = count / size;
        GuardedTensor input = values(block * size, i -> value(rank, i));
        GuardedTensor output = inPlace ? input : blank(block);
        int start = inPlace ? rank * block : 0;
        Tensor given = rank == root || inPlace ? input.tensor() : null;
        if (async) {
            world.scatterAsync(given, output.tensor().slice(start, block), root).await();
        } else {
            world.scatter(given, output.tensor().slice(start, block), root);
        }
        output.check(start, block, i -> value(root, rank * block + i), this);
    }

    private void allToAllVarying() {
        long[][] counts = new long[size][size];
        for (long[] row : counts) {
            for (int to = 0; to < size; to++) {
                row[to] = (long) shared.nextInt(3) * shared.nextInt(count / size + 2);
            }
        }
        long[] receiveCounts = new long[size];
        world.allToAll(Tensor.of(counts[rank]), Tensor.of(receiveCounts));
        double[] expected = new double[(int) LongStream.of(receiveCounts).sum()];
        for (int from = 0, next = 0; from < size; from++) {
            int start = (int) LongStream.of(counts[from]).limit(rank).sum();
            for (int i = 0; i < counts[from][rank]; i++) {
                expected[next++] = value(from, start + i);
            }
        }
        Tensor input = values((int) LongStream.of(counts[rank]).sum(), i -> value(rank, i))
                .tensor();
        GuardedTensor output = blank(expected.length);
        if (async) {
            world.allToAllAsync(input, counts[rank], output.tensor(), receiveCounts)
                    .await();
        } else {
            world.allToAll(input, counts[rank], output.tensor(), receiveCounts);
        }
        output.check(i -> expected[i], this);
    }

    private void bytes() {
        byte[][] arrays = new byte[size][];
        for (int each = 0; each < size; each++) {
            arrays[each] = new byte[shared.nextInt(3) * shared.nextInt(count / size + 2)];
            shared.nextBytes(arrays[each]);
        }
        byte[] given = rank == root ? arrays[root] : null;
        int source = Math.floorMod(rank - root, size);
        if (async) {
            CompletableFuture<byte[][]> all = world.allGatherBytesAsync(arrays[rank]);
            CompletableFuture<byte[]> roots = world.broadcastBytesAsync(given, root);
            CompletableFuture<byte[]> received = world.receiveBytesAsync(source);
            world.sendBytes(arrays[rank], (rank + root) % size);
            assertThat(all.join()).as("%s", this).isDeepEqualTo(arrays);
            assertThat(roots.join()).as("%s", this).isEqualTo(arrays[root]);
            assertThat(received.join()).as("%s", this).isEqualTo(arrays[source]);
        } else {
            assertThat(world.allGatherBytes(arrays[rank])).as("%s", this).isDeepEqualTo(arrays);
            assertThat(world.broadcastBytes(given, root)).as("%s", this).isEqualTo(arrays[root]);
            Operation sending = world.sendBytesAsync(arrays[rank], (rank + root) % size);
            assertThat(world.receiveBytes(source)).as("%s", this).isEqualTo(arrays[source]);
            sending.await();
        }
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
        double result = wrapped(value(0, index));
        for (int owner = 1; owner < size; owner++) {
            double next = wrapped(value(owner, index));
            result = switch (op) {
                case SUM, AVERAGE -> result + next;
                case PRODUCT -> result * next;
                case MIN -> Math.min(result, next);
                case MAX -> Math.max(result, next);
            };
            result = op == ReduceOp.AVERAGE ? result : wrapped(result);
        }
        return op == ReduceOp.AVERAGE ? result / size : result;
    }

    private double wrapped(double number) {
        return type == DataType.UINT8 ? (double) Math.floorMod((long) number, 256) : number;
    }

    @Override
    public String toString() {
        return "seed " + seed + ", " + world + ": " + kind + " of " + count + " " + type + ", " + op + ", root " + root
                + (inPlace ? ", in place" : "") + (async ? ", async" : "");
    }
}
