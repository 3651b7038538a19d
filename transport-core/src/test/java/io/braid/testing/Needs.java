package io.braid.testing;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

/** Skips a test on a machine that lacks something, except in CI, where a skip would hide a gap. */
public final class Needs {
    static final boolean IN_CI = "true".equals(System.getenv("CI"));

    private Needs() {}

    public static void that(boolean present, String reason) {
        if (IN_CI) {
            assertTrue(present, reason);
        }
        assumeTrue(present, reason);
    }
}
