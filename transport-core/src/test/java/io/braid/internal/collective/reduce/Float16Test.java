package io.braid.internal.collective.reduce;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class Float16Test {
    @Test
    void shouldWidenEveryFloat16AsTheStandardDefinesIt() {
        for (int bits = 0; bits < 0x7c00; bits++) {
            int exponent = bits >> 10;
            float expected =
                    exponent == 0 ? Math.scalb((float) bits, -24) : Math.scalb(1024f + (bits & 1023), exponent - 25);
            assertEquals(expected, Float16.fromFloat16((short) bits));
            assertEquals(-expected, Float16.fromFloat16((short) (bits | 0x8000)));
        }
        assertThat(Float16.fromFloat16((short) 0xfc00)).isEqualTo(Float.NEGATIVE_INFINITY);
        assertThat(Float16.fromFloat16((short) 0x7c01)).isNaN();
    }

    @Test
    void shouldRoundToTheNearestFloat16AndTiesToEven() {
        for (int bits = 0; bits < 0x7c00; bits++) {
            float value = Float16.fromFloat16((short) bits);
            float tie = (value + (bits == 0x7bff ? 65_536 : Float16.fromFloat16((short) (bits + 1)))) / 2;
            assertEquals((short) (bits | 0x8000), Float16.toFloat16(-value));
            assertEquals(bits, Float16.toFloat16(Math.nextDown(tie)));
            assertEquals(bits + bits % 2, Float16.toFloat16(tie));
            assertEquals(bits + 1, Float16.toFloat16(Math.nextUp(tie)));
        }
        assertThat(Float16.toFloat16(1e30f)).isEqualTo((short) 0x7c00);
        assertThat(Float16.fromFloat16(Float16.toFloat16(Float.NaN))).isNaN();
    }

    @Test
    void shouldRoundToTheNearestBfloat16AndTiesToEven() {
        for (int bits = 0; bits < 0x7f80; bits++) {
            float tie = Float.intBitsToFloat(bits << 16 | 0x8000);
            assertEquals((short) (bits | 0x8000), Float16.toBfloat16(-Float16.fromBfloat16((short) bits)));
            assertEquals(bits, Float16.toBfloat16(Math.nextDown(tie)));
            assertEquals(bits + bits % 2, Float16.toBfloat16(tie));
            assertEquals(bits + 1, Float16.toBfloat16(Math.nextUp(tie)));
        }
        assertThat(Float16.fromBfloat16(Float16.toBfloat16(Float.intBitsToFloat(0x7f80_0001))))
                .isNaN();
    }
}
