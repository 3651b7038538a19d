package io.braid.collective;

import io.braid.Settings;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

public final class Communicator implements AutoCloseable {
    private Communicator() {}
    public static Communicator fromEnvironment() { throw null; }
    public static Communicator fromSettings(Settings a) { throw null; }
    public static Communicator form(int a, int b, Exchange c, Settings d) { throw null; }
    public int rank() { throw null; }
    public int size() { throw null; }
    public void allReduce(float[] a, ReduceOp b) { throw null; }
    public void allReduce(Tensor a, ReduceOp b) { throw null; }
    public void allReduce(Tensor a, Tensor b, ReduceOp c) { throw null; }
    public Operation allReduceAsync(Tensor a, ReduceOp b) { throw null; }
    public Operation allReduceAsync(Tensor a, Tensor b, ReduceOp c) { throw null; }
    public void reduce(Tensor a, Tensor b, ReduceOp c, int d) { throw null; }
    public Operation reduceAsync(Tensor a, Tensor b, ReduceOp c, int d) { throw null; }
    public void broadcast(float[] a, int b) { throw null; }
    public void broadcast(Tensor a, int b) { throw null; }
    public Operation broadcastAsync(Tensor a, int b) { throw null; }
    public long[] allGather(long a) { throw null; }
    public void allGather(Tensor a, Tensor b) { throw null; }
    public void allGather(Tensor a, Tensor b, long[] c) { throw null; }
    public Operation allGatherAsync(Tensor a, Tensor b) { throw null; }
    public Operation allGatherAsync(Tensor a, Tensor b, long[] c) { throw null; }
    public void reduceScatter(Tensor a, Tensor b, ReduceOp c) { throw null; }
    public Operation reduceScatterAsync(Tensor a, Tensor b, ReduceOp c) { throw null; }
    public void allToAll(Tensor a, Tensor b) { throw null; }
    public Operation allToAllAsync(Tensor a, Tensor b) { throw null; }
    public void barrier() { throw null; }
    public Operation barrierAsync() { throw null; }
    public void send(Tensor a, int b) { throw null; }
    public Operation sendAsync(Tensor a, int b) { throw null; }
    public void receive(Tensor a, int b) { throw null; }
    public Operation receiveAsync(Tensor a, int b) { throw null; }
    public Communicator split(int a, int b) { throw null; }
    public Communicator shrink() { throw null; }
    public int localRank() { throw null; }
    public boolean isUsable() { throw null; }
    public Metrics metrics() { throw null; }
    public void allToAll(Tensor a, long[] b, Tensor c, long[] d) { throw null; }
    public Operation allToAllAsync(Tensor a, long[] b, Tensor c, long[] d) { throw null; }
    public void gather(Tensor a, Tensor b, int c) { throw null; }
    public Operation gatherAsync(Tensor a, Tensor b, int c) { throw null; }
    public void scatter(Tensor a, Tensor b, int c) { throw null; }
    public Operation scatterAsync(Tensor a, Tensor b, int c) { throw null; }
    public byte[][] allGatherBytes(byte[] a) { throw null; }
    public CompletableFuture<byte[][]> allGatherBytesAsync(byte[] a) { throw null; }
    public byte[] broadcastBytes(byte[] a, int b) { throw null; }
    public CompletableFuture<byte[]> broadcastBytesAsync(byte[] a, int b) { throw null; }
    public void sendBytes(byte[] a, int b) { throw null; }
    public Operation sendBytesAsync(byte[] a, int b) { throw null; }
    public byte[] receiveBytes(int a) { throw null; }
    public CompletableFuture<byte[]> receiveBytesAsync(int a) { throw null; }
    public Optional<Communicator> grow(Duration a) { throw null; }
    public int[] previousRanks() { throw null; }
    public void close() { throw null; }
    public String toString() { throw null; }
}
