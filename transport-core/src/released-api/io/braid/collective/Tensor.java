package io.braid.collective;

import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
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
    public static Tensor of(byte[] a, DataType b) { throw null; }
    public static Tensor of(FloatBuffer a) { throw null; }
    public static Tensor of(DoubleBuffer a) { throw null; }
    public static Tensor of(IntBuffer a) { throw null; }
    public static Tensor of(LongBuffer a) { throw null; }
    public static Tensor of(ShortBuffer a, DataType b) { throw null; }
    public static Tensor ofAddress(long a, long b, DataType c) { throw null; }
    public static Tensor concat(List<Tensor> a) { throw null; }
    public Tensor slice(long a, long b) { throw null; }
    public DataType type() { throw null; }
    public long count() { throw null; }
    public String toString() { throw null; }
}
