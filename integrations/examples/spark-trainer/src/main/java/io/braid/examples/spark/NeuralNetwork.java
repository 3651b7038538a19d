package io.braid.examples.spark;

import static io.braid.examples.common.Examples.CLASSES;
import static io.braid.examples.common.Examples.PIXELS;

import io.braid.examples.common.Examples;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * A classifier with one hidden layer of rectified units. A layer is a row of weights for each input, then a row of
 * biases, and both layers lie in one flat array.
 */
final class NeuralNetwork {
    private static final int HIDDEN_UNITS = 128;
    private static final Layer HIDDEN = new Layer(0, PIXELS, HIDDEN_UNITS);
    private static final Layer OUTPUT = new Layer(HIDDEN.end(), HIDDEN_UNITS, CLASSES);
    static final int WEIGHT_COUNT = OUTPUT.end();

    private NeuralNetwork() {}

    /** The same random weights on every call. */
    static float[] initialWeights() {
        Random random = new Random(1);
        float[] weights = new float[WEIGHT_COUNT];
        for (int i = 0; i < weights.length; i++) {
            weights[i] = (float) (random.nextGaussian() / Math.sqrt(i < HIDDEN.end() ? PIXELS : HIDDEN_UNITS));
        }
        return weights;
    }

    /** The gradient of the batch's summed cross-entropy. */
    static float[] gradient(float[] weights, Examples examples, int[] batch) {
        float[][] images = images(examples, batch);
        float[][] hidden = rectify(HIDDEN.forward(weights, images));
        float[][] errors = OUTPUT.forward(weights, hidden);
        float[][] hiddenErrors = new float[batch.length][HIDDEN_UNITS];
        for (int i = 0; i < batch.length; i++) {
            softmax(errors[i]);
            errors[i][examples.label(batch[i])] -= 1;
            for (int unit = 0; unit < HIDDEN_UNITS; unit++) {
                for (int label = 0; label < CLASSES && hidden[i][unit] > 0; label++) {
                    hiddenErrors[i][unit] += errors[i][label] * weights[OUTPUT.row(unit) + label];
                }
            }
        }
        float[] gradient = new float[WEIGHT_COUNT];
        HIDDEN.backward(images, hiddenErrors, gradient);
        OUTPUT.backward(hidden, errors, gradient);
        return gradient;
    }

    /** The share of {@code examples} that are classified correctly. */
    static double accuracy(float[] weights, Examples examples) {
        int[] all = IntStream.range(0, examples.count()).toArray();
        float[][] scores = OUTPUT.forward(weights, rectify(HIDDEN.forward(weights, images(examples, all))));
        long correct = Arrays.stream(all)
                .filter(i -> best(scores[i]) == examples.label(i))
                .count();
        return (double) correct / all.length;
    }

    private static float[][] images(Examples examples, int[] batch) {
        return Arrays.stream(batch).mapToObj(examples::image).toArray(float[][]::new);
    }

    private static float[][] rectify(float[][] batch) {
        for (float[] units : batch) {
            for (int unit = 0; unit < units.length; unit++) {
                units[unit] = Math.max(units[unit], 0);
            }
        }
        return batch;
    }

    private static int best(float[] scores) {
        int best = 0;
        for (int label = 1; label < CLASSES; label++) {
            best = scores[label] > scores[best] ? label : best;
        }
        return best;
    }

    private static void softmax(float[] scores) {
        float highest = scores[best(scores)];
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

    /** Works on copies of its rows, because Java 17 vectorises a loop only if its arrays share their index. */
    private record Layer(int start, int inputCount, int outputCount) {
        int row(int input) {
            return start + input * outputCount;
        }

        int end() {
            return row(inputCount + 1);
        }

        float[][] forward(float[] weights, float[][] inputs) {
            float[][] outputs = new float[inputs.length][outputCount];
            for (int input = 0; input <= inputCount; input++) {
                float[] row = Arrays.copyOfRange(weights, row(input), row(input + 1));
                for (int i = 0; i < inputs.length; i++) {
                    addScaled(input < inputCount ? inputs[i][input] : 1, row, outputs[i]);
                }
            }
            return outputs;
        }

        void backward(float[][] inputs, float[][] errors, float[] gradient) {
            for (int input = 0; input <= inputCount; input++) {
                float[] row = new float[outputCount];
                for (int i = 0; i < inputs.length; i++) {
                    addScaled(input < inputCount ? inputs[i][input] : 1, errors[i], row);
                }
                System.arraycopy(row, 0, gradient, row(input), outputCount);
            }
        }

        private static void addScaled(float scale, float[] from, float[] to) {
            // Half of all pixels are black.
            if (scale != 0) {
                for (int i = 0; i < to.length; i++) {
                    to[i] += scale * from[i];
                }
            }
        }
    }
}
