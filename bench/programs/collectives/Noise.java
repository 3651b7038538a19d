import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.SplittableRandom;

/**
 * Keeps floats that are summed in place from becoming compressible, as noise.h does. All ranks hold the same noise, so a
 * sum multiplies it by their number. It is put back before that can overflow.
 */
final class Noise {
    private static final int SPARE_EXPONENTS = 32;

    private final FloatBuffer data;
    private final FloatBuffer original;
    private final int sumsPerFill;
    private int sums;

    /** Fills {@code data}. */
    Noise(FloatBuffer data, int ranks) {
        this.data = data;
        this.original = ByteBuffer.allocateDirect(data.limit() * Float.BYTES)
                .order(ByteOrder.nativeOrder())
                .asFloatBuffer();
        this.sumsPerFill = SPARE_EXPONENTS / (Integer.SIZE - Integer.numberOfLeadingZeros(ranks - 1));
        SplittableRandom random = new SplittableRandom(1);
        for (int i = 0; i < data.limit(); i++) {
            int exponent = random.nextInt(1, 255 - SPARE_EXPONENTS);
            original.put(i, Float.intBitsToFloat(random.nextInt() & 0x807f_ffff | exponent << 23));
        }
        data.put(0, original, 0, data.limit());
    }

    void beforeSum() {
        if (sums++ == sumsPerFill) {
            data.put(0, original, 0, data.limit());
            sums = 1;
        }
    }
}
