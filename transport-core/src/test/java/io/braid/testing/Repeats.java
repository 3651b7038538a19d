package io.braid.testing;

/** How often a seeded test repeats. A user's build does the first fifth, so that it ends in ten minutes. */
public final class Repeats {
    private Repeats() {}

    public static int of(int inCi) {
        return Needs.IN_CI ? inCi : inCi / 5;
    }
}
