package io.braid.internal.algorithms;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class HalvesTest {
    @Test
    void shouldWidenEveryFloat16AsTheStandardDefinesIt() {
        for (int bits = 0; bits < 0x7c00; bits++) {
            int exponent = bits >> 10;
            float expected =
                    exponent == 0 ? Math.scalb((float) bits, -24) : Math.scalb(1024f + (bits & 1023), exponent - 25);
            assertEquals(expected, Halves.fromFloat16((short) bits));
            assertEquals(-expected, Halves.fromFloat16((short) (bits | 0x8000)));
        }
        assertThat(Halves.fromFloat16((short) 0xfc00)).isEqualTo(Float.NEGATIVE_INFINITY);
        assertThat(Halves.fromFloat16((short) 0x7c01)).isNaN();
    }

    @Test
    void shouldRoundToTheNearestFloat16AndTiesToEven() {
        for (int bits = 0; bits < 0x7c00; bits++) {
            float value = Halves.fromFloat16((short) bits);
            float tie = (value + (bits == 0x7bff ? 65_536 : Halves.fromFloat16((short) (bits + 1)))) / 2;
            assertEquals((short) (bits | 0x8000), Halves.toFloat16(-value));
            assertEquals(bits, Halves.toFloat16(Math.nextDown(tie)));
            assertEquals(bits + bits % 2, Halves.toFloat16(tie));
            assertEquals(bits + 1, Halves.toFloat16(Math.nextUp(tie)));
        }
        assertThat(Halves.toFloat16(1e30f)).isEqualTo((short) 0x7c00);
        assertThat(Halves.fromFloat16(Halves.toFloat16(Float.NaN))).isNaN();
    }

    @Test
    void shouldRoundToTheNearestBfloat16AndTiesToEven() {
        for (int bits = 0; bits < 0x7f80; bits++) {
            float tie = Float.intBitsToFloat(bits << 16 | 0x8000);
            assertEquals((short) (bits | 0x8000), Halves.toBfloat16(-Halves.fromBfloat16((short) bits)));
            assertEquals(bits, Halves.toBfloat16(Math.nextDown(tie)));
            assertEquals(bits + bits % 2, Halves.toBfloat16(tie));
            assertEquals(bits + 1, Halves.toBfloat16(Math.nextUp(tie)));
        }
        assertThat(Halves.fromBfloat16(Halves.toBfloat16(Float.intBitsToFloat(0x7f80_0001))))
                .isNaN();
    }
}
