package io.braid.collective;

/** The type of a {@link Tensor}'s elements. */
public enum DataType {
    /** Java's {@code float}. */
    FLOAT32(4),
    /** Java's {@code double}. */
    FLOAT64(8),
    /** IEEE 754 half precision, held in a {@code short}. */
    FLOAT16(2),
    /** The upper 16 bits of a {@code float}, held in a {@code short}. */
    BFLOAT16(2),
    /** Java's {@code int}. */
    INT32(4),
    /** Java's {@code long}. */
    INT64(8),
    /** Java's {@code byte}, which is signed. */
    INT8(1),
    /** A {@code byte} that counts from 0 to 255. */
    UINT8(1);

    private final int sizeBytes;

    DataType(int sizeBytes) {
        this.sizeBytes = sizeBytes;
    }

    /** The size of one element. */
    public int sizeBytes() {
        return sizeBytes;
    }
}
