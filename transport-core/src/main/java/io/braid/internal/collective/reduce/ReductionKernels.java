package io.braid.internal.collective.reduce;

import io.braid.collective.ReduceOp;

/**
 * The arithmetic of reductions, once for each primitive type. C2 vectorises a loop only in this plain form: Java
 * arrays, all read at the same index, and no branch or call inside. Loops over elements belong here or in {@link
 * Float16}, as a rank with no spare core lets C2 compile only these two classes.
 */
final class ReductionKernels {
    private ReductionKernels() {}

    static void combine(ReduceOp op, float[] x, float[] y, int count) {
        switch (op) {
            case SUM, AVERAGE -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] + y[i];
                }
            }
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] * y[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.min(x[i], y[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.max(x[i], y[i]);
                }
            }
        }
    }

    static void divide(float[] x, float divisor, int count) {
        for (int i = 0; i < count; i++) {
            x[i] = x[i] / divisor;
        }
    }

    static void combine(ReduceOp op, double[] x, double[] y, int count) {
        switch (op) {
            case SUM, AVERAGE -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] + y[i];
                }
            }
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] * y[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.min(x[i], y[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.max(x[i], y[i]);
                }
            }
        }
    }

    static void divide(double[] x, int divisor, int count) {
        for (int i = 0; i < count; i++) {
            x[i] = x[i] / divisor;
        }
    }

    static void combine(ReduceOp op, int[] x, int[] y, int count) {
        switch (op) {
            case SUM, AVERAGE -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] + y[i];
                }
            }
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] * y[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.min(x[i], y[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.max(x[i], y[i]);
                }
            }
        }
    }

    static void combine(ReduceOp op, long[] x, long[] y, int count) {
        switch (op) {
            case SUM, AVERAGE -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] + y[i];
                }
            }
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    x[i] = x[i] * y[i];
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.min(x[i], y[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = Math.max(x[i], y[i]);
                }
            }
        }
    }

    static void combine(ReduceOp op, byte[] x, byte[] y, int count) {
        switch (op) {
            case SUM, AVERAGE -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (byte) (x[i] + y[i]);
                }
            }
            case PRODUCT -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (byte) (x[i] * y[i]);
                }
            }
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (byte) Math.min(x[i], y[i]);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (byte) Math.max(x[i], y[i]);
                }
            }
        }
    }

    static void combineUnsigned(ReduceOp op, byte[] x, byte[] y, int count) {
        switch (op) {
            case SUM, AVERAGE, PRODUCT -> combine(op, x, y, count);
            case MIN -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (byte) Math.min(x[i] & 0xff, y[i] & 0xff);
                }
            }
            case MAX -> {
                for (int i = 0; i < count; i++) {
                    x[i] = (byte) Math.max(x[i] & 0xff, y[i] & 0xff);
                }
            }
        }
    }

    static void unifyNans(float[] x, int count) {
        for (int i = 0; i < count; i++) {
            if (Float.isNaN(x[i])) {
                x[i] = Float.NaN;
            }
        }
    }

    static void unifyNans(double[] x, int count) {
        for (int i = 0; i < count; i++) {
            if (Double.isNaN(x[i])) {
                x[i] = Double.NaN;
            }
        }
    }
}
