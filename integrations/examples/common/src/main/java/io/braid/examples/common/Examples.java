package io.braid.examples.common;

import java.io.Serializable;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** Labelled grey images. Immutable. */
public final class Examples implements Serializable {
    private static final long serialVersionUID = 1L;

    static final int SIDE = 28;
    public static final int PIXELS = SIDE * SIDE;
    public static final int CLASSES = 10;

    private final byte[] pixels;
    private final byte[] labels;

    Examples(byte[] pixels, byte[] labels) {
        this.pixels = pixels;
        this.labels = labels;
    }

    public int count() {
        return labels.length;
    }

    public int label(int example) {
        return labels[example];
    }

    /** Each pixel's brightness, from 0 to 1. */
    public float[] image(int example) {
        float[] image = new float[PIXELS];
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            image[pixel] = Byte.toUnsignedInt(pixels[example * PIXELS + pixel]) / 255f;
        }
        return image;
    }

    /** One rank's share. All shares are equally large, so that every rank takes the same number of steps. */
    public Examples shard(int rank, int rankCount) {
        int from = count() / rankCount * rank;
        int to = from + count() / rankCount;
        return new Examples(
                Arrays.copyOfRange(pixels, from * PIXELS, to * PIXELS), Arrays.copyOfRange(labels, from, to));
    }

    /** The examples of one training step. It depends on its arguments alone, so a retried task draws the same. */
    public int[] batch(int step, int batchSize) {
        int stepsPerEpoch = count() / batchSize;
        int end = (step % stepsPerEpoch + 1) * batchSize;
        SplittableRandom random = new SplittableRandom(step / stepsPerEpoch);
        int[] order = IntStream.range(0, count()).toArray();
        for (int i = 0; i < end; i++) {
            int other = random.nextInt(i, order.length);
            int chosen = order[other];
            order[other] = order[i];
            order[i] = chosen;
        }
        return Arrays.copyOfRange(order, end - batchSize, end);
    }
}
