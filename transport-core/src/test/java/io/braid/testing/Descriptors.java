package io.braid.testing;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;

/** The file descriptors of this process. */
public final class Descriptors {
    private Descriptors() {}

    /** Without those that the JVM opens whenever it likes: jars, and the files that tell its limits. */
    public static long count() {
        File[] all = new File("/proc/self/fd").listFiles();
        Needs.that(all != null, "counting descriptors needs /proc");
        return Arrays.stream(all).filter(Descriptors::counts).count();
    }

    private static boolean counts(File descriptor) {
        try {
            String target = Files.readSymbolicLink(descriptor.toPath()).toString();
            return !target.endsWith(".jar") && !target.startsWith("/proc/") && !target.startsWith("/sys/");
        } catch (IOException closed) {
            return false;
        }
    }
}
