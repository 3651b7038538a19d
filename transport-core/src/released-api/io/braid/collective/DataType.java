package io.braid.collective;

public enum DataType {
    FLOAT32,
    FLOAT64,
    FLOAT16,
    BFLOAT16,
    INT32,
    INT64,
    INT8,
    UINT8;
    public int sizeBytes() { throw null; }
}
