package io.braid.testing;

/** How often a seeded test repeats. A user's build does the first fifth, so that it ends in ten minutes. */
public final class Repeats {
    private Repeats() {}

    public static int of(int inFullRun) {
        return isFullRun() ? inFullRun : inFullRun / 5;
    }

    /** A full run also has the {@link Slow} tests. */
    static boolean isFullRun() {
        return Needs.IN_CI || Boolean.getBoolean("tests.all");
    }
}
