package io.braid.internal.collective.group;

import io.braid.internal.os.HotSpot;
import io.braid.internal.util.Log;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Keeps HotSpot's optimising compiler, C2, to Braid's arithmetic and copying. The rest of an operation is mostly system
 * calls and gains little from it, yet takes it seconds to compile. With no core to spare, that time is taken from a
 * rank, and so from all ranks. The directive names only Braid's classes, and lasts as long as the JVM.
 */
final class CompilerDirective {
    /** The first match counts. C1 must call the loops and the copy, or its own slow versions of them would run. */
    private static final String TEXT = """
            [{match: ["io/braid/internal/collective/reduce/ReductionKernels.*",
                      "io/braid/internal/collective/reduce/Float16.*", "io/braid/internal/util/Memory.copy"],
              c2: {Exclude: false}},
             {match: ["io/braid/collective/*.*", "io/braid/internal/collective/*.*", "io/braid/internal/os/*.*",
                      "io/braid/internal/protocol/*.*", "io/braid/internal/tcp/*.*", "io/braid/internal/util/*.*",
                      "io/braid/internal/wire/*.*", "io/braid/internal/reduction/*.*"],
              c1: {inline: ["-io/braid/internal/collective/reduce/ReductionKernels.*",
                            "-io/braid/internal/collective/reduce/Float16.*", "-io/braid/internal/util/Memory.copy"]},
              c2: {Exclude: true}}]
            """;

    private static boolean tried;

    private CompilerDirective() {}

    /** Only the first call does anything. A JVM that takes no directive is merely slower at first. */
    static synchronized void install() {
        if (tried) {
            return;
        }
        tried = true;
        try {
            if (hasBothCompilers()) {
                Log.info("no core is spare for the JIT, so C2 is kept to Braid's arithmetic: " + add());
            }
        } catch (IOException | RuntimeException | LinkageError e) {
            Log.info("this JVM takes no compiler directive (" + e + "), so the first seconds may be slow");
        }
    }

    /** Without C1, a method that is kept from C2 would be interpreted for ever. */
    private static boolean hasBothCompilers() {
        return HotSpot.flag("TieredCompilation").equals("true")
                && HotSpot.flag("TieredStopAtLevel").equals("4")
                && HotSpot.flag("CompilationMode").equals("default");
    }

    /** Returns the JVM's answer. It reads directives only from a file. */
    private static String add() throws IOException {
        Path file = Files.createTempFile("braid-directive", ".json");
        try {
            Files.writeString(file, TEXT);
            return HotSpot.execute("Compiler.directives_add \"" + file + "\"").strip();
        } finally {
            Files.delete(file);
        }
    }
}
