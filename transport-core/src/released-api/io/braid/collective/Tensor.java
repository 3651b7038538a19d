package io.braid.collective;

import java.nio.ByteBuffer;
import java.util.List;

public final class Tensor {
    private Tensor() {}
    public static Tensor of(float[] a) { throw null; }
    public static Tensor of(double[] a) { throw null; }
    public static Tensor of(int[] a) { throw null; }
    public static Tensor of(long[] a) { throw null; }
    public static Tensor of(byte[] a) { throw null; }
    public static Tensor of(short[] a, DataType b) { throw null; }
    public static Tensor of(ByteBuffer a, DataType b) { throw null; }
    public static Tensor concat(List<Tensor> a) { throw null; }
    public Tensor slice(long a, long b) { throw null; }
    public DataType type() { throw null; }
    public long count() { throw null; }
    public String toString() { throw null; }
}
