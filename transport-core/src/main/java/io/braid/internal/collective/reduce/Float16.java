package io.braid.internal.collective.reduce;

/** Conversions of the 16-bit floating-point types, rounding to the nearest and ties to even. */
public final class Float16 {
    private static final int FLOAT_INFINITY = 0x7f80_0000;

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
        if (magnitude < (127 - 14) << 23) {
            // The last bit of 0.5f is worth the smallest float16, so the addition does the rounding.
            return (short) (sign | (Float.floatToRawIntBits(Math.abs(value) + 0.5f) & 0x7ff));
        }
        return (short) (sign | (magnitude - (112 << 23) + 0xfff + ((magnitude >>> 13) & 1)) >>> 13);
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
            to[i] = fromFloat16(from[i]) * scale;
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
