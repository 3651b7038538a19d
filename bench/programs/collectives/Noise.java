import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.SplittableRandom;

/**
 * Keeps floats that are summed in place from becoming compressible, as noise.h does. All ranks hold the same noise, so a
 * sum multiplies it by their number. It is put back before that can overflow.
 *
 * <p>With the property {@code gradients}, each rank holds bfloat16 values of its own instead, which do shrink.
 */
final class Noise {
    private static final int SPARE_EXPONENTS = 32;
    private static final boolean GRADIENTS = Boolean.getBoolean("gradients");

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
        this.sumsPerFill = GRADIENTS ? 1 : SPARE_EXPONENTS / (Integer.SIZE - Integer.numberOfLeadingZeros(ranks - 1));
        SplittableRandom random = new SplittableRandom(GRADIENTS ? ProcessHandle.current().pid() : 1);
        for (int i = 0; i < data.limit(); i++) {
            int exponent = random.nextInt(1, 255 - SPARE_EXPONENTS);
            int bits = GRADIENTS
                    ? Float.floatToRawIntBits((float) (1e-4 * random.nextGaussian())) & 0xffff_0000
                    : random.nextInt() & 0x807f_ffff | exponent << 23;
            original.put(i, Float.intBitsToFloat(bits));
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
