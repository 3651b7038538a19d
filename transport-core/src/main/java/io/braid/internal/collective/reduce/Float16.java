package io.braid.internal.collective.reduce;

/** Conversions of the 16-bit floating-point types, rounding to the nearest and ties to even. */
public final class Float16 {
    private static final int FLOAT_INFINITY = 0x7f80_0000;

    /** Made on first use. A look-up is several times as fast as the conversion, whose branches depend on the data. */
    private static final class Float16Table {
        static final float[] VALUES = new float[1 << 16];

        static {
            for (int bits = 0; bits < VALUES.length; bits++) {
                VALUES[bits] = fromFloat16((short) bits);
            }
        }
    }

    private Float16() {}

    public static float fromFloat16(short bits) {
        // Shifted into place, a float16 differs from the float of the same value only in the exponent's bias.
        int shifted = (bits & 0x7fff) << 13;
        int magnitude = shifted >= 0x7c00 << 13
                ? shifted | FLOAT_INFINITY
                : shifted >= 0x0400 << 13 ? shifted + (112 << 23) : Float.floatToRawIntBits((bits & 0x03ff) * 0x1p-24f);
        return Float.intBitsToFloat(magnitude | (bits & 0x8000) << 16);
    }

    public static short toFloat16(float value) {
        int bits = Float.floatToRawIntBits(value);
        int sign = (bits >>> 16) & 0x8000;
        int magnitude = bits & Integer.MAX_VALUE;
        if (magnitude >= (127 + 16) << 23) {
            return (short) (magnitude > FLOAT_INFINITY ? 0x7e00 : sign | 0x7c00);
        }
        // The addition does the rounding, as the last bit of its sum is worth the result's. So subnormal values, which
        // are common among gradients, need no branch.
        int exponent = Math.max(magnitude & FLOAT_INFINITY, (127 - 14) << 23);
        int addend = exponent + (13 << 23);
        int significand = Float.floatToRawIntBits(Math.abs(value) + Float.intBitsToFloat(addend)) - addend;
        return (short) (sign | (((exponent - ((127 - 14) << 23)) >>> 13) + significand));
    }

    public static float fromBfloat16(short bits) {
        return Float.intBitsToFloat(bits << 16);
    }

    public static short toBfloat16(float value) {
        int bits = Float.floatToRawIntBits(value);
        return (short) (Float.isNaN(value) ? 0x7fc0 : (bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16);
    }

    static void widenFloat16(short[] from, float scale, float[] to, int count) {
        for (int i = 0; i < count; i++) {
            to[i] = Float16Table.VALUES[from[i] & 0xffff] * scale;
        }
    }

    static void narrowToFloat16(float[] from, short[] to, int count) {
        for (int i = 0; i < count; i++) {
            to[i] = toFloat16(from[i]);
        }
    }

    static void widenBfloat16(short[] from, float[] to, int count) {
        for (int i = 0; i < count; i++) {
            to[i] = fromBfloat16(from[i]);
        }
    }

    static void narrowToBfloat16(float[] from, short[] to, int count) {
        for (int i = 0; i < count; i++) {
            to[i] = toBfloat16(from[i]);
        }
    }
}
