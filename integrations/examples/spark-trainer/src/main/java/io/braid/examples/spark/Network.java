package io.braid.examples.spark;

import static io.braid.examples.common.Examples.CLASSES;
import static io.braid.examples.common.Examples.PIXELS;

import io.braid.examples.common.Examples;
import java.util.Random;

/**
 * A classifier with one hidden layer of rectified units, in one flat array:
 *
 * <pre>| PIXELS rows of HIDDEN | HIDDEN biases | CLASSES rows of HIDDEN | CLASSES biases |</pre>
 */
final class Network {
    private static final int HIDDEN = 128;
    private static final int HIDDEN_BIASES = PIXELS * HIDDEN;
    private static final int OUTPUT_ROWS = HIDDEN_BIASES + HIDDEN;
    private static final int OUTPUT_BIASES = OUTPUT_ROWS + CLASSES * HIDDEN;
    static final int WEIGHT_COUNT = OUTPUT_BIASES + CLASSES;

    private final float[] weights;
    private final float[] hidden = new float[HIDDEN];
    private final float[] scores = new float[CLASSES];

    /** Borrows {@code weights}, and sees later changes to them. */
    Network(float[] weights) {
        this.weights = weights;
    }

    /** The same random weights on every call. */
    static float[] initialWeights() {
        Random random = new Random(1);
        float[] weights = new float[WEIGHT_COUNT];
        for (int i = 0; i < weights.length; i++) {
            weights[i] = (float) (random.nextGaussian() / Math.sqrt(i < OUTPUT_ROWS ? PIXELS : HIDDEN));
        }
        return weights;
    }

    /** Adds the gradient of the batch's summed cross-entropy to {@code gradient}, and returns that. */
    float[] addGradient(Examples examples, int[] batch, float[] gradient) {
        float[] hiddenError = new float[HIDDEN];
        for (int example : batch) {
            softmax(classify(examples, example));
            scores[examples.label(example)] -= 1;
            for (int unit = 0; unit < HIDDEN; unit++) {
                hiddenError[unit] = 0;
                for (int label = 0; label < CLASSES && hidden[unit] > 0; label++) {
                    hiddenError[unit] += scores[label] * weights[OUTPUT_ROWS + label * HIDDEN + unit];
                }
            }
            for (int label = 0; label < CLASSES; label++) {
                gradient[OUTPUT_BIASES + label] += scores[label];
                addScaled(scores[label], hidden, 0, gradient, OUTPUT_ROWS + label * HIDDEN);
            }
            addScaled(1, hiddenError, 0, gradient, HIDDEN_BIASES);
            for (int pixel = 0; pixel < PIXELS; pixel++) {
                addScaled(examples.pixel(example, pixel), hiddenError, 0, gradient, pixel * HIDDEN);
            }
        }
        return gradient;
    }

    /** The share of {@code examples} that are classified correctly. */
    double accuracy(Examples examples) {
        int correct = 0;
        for (int example = 0; example < examples.count(); example++) {
            correct += classify(examples, example) == examples.label(example) ? 1 : 0;
        }
        return (double) correct / examples.count();
    }

    /** Fills {@code hidden} and {@code scores}, and returns the label with the highest score. */
    private int classify(Examples examples, int example) {
        System.arraycopy(weights, HIDDEN_BIASES, hidden, 0, HIDDEN);
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            addScaled(examples.pixel(example, pixel), weights, pixel * HIDDEN, hidden, 0);
        }
        for (int unit = 0; unit < HIDDEN; unit++) {
            hidden[unit] = Math.max(hidden[unit], 0);
        }
        int best = 0;
        for (int label = 0; label < CLASSES; label++) {
            float score = weights[OUTPUT_BIASES + label];
            for (int unit = 0; unit < HIDDEN; unit++) {
                score += weights[OUTPUT_ROWS + label * HIDDEN + unit] * hidden[unit];
            }
            scores[label] = score;
            best = score > scores[best] ? label : best;
        }
        return best;
    }

    private void softmax(int best) {
        float highest = scores[best];
        float sum = 0;
        for (int label = 0; label < CLASSES; label++) {
            // Math.exp may round differently before and after compilation, and runs would drift apart.
            scores[label] = (float) StrictMath.exp(scores[label] - highest);
            sum += scores[label];
        }
        for (int label = 0; label < CLASSES; label++) {
            scores[label] /= sum;
        }
    }

    private static void addScaled(float scale, float[] from, int fromIndex, float[] to, int toIndex) {
        // Half of all pixels are black.
        if (scale != 0) {
            for (int unit = 0; unit < HIDDEN; unit++) {
                to[toIndex + unit] += scale * from[fromIndex + unit];
            }
        }
    }
}
