package io.braid.internal.nccl;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Path;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Gives a test class a tree of its own, in a folder with a space in its name. */
abstract class PluginFixture {
    static final Map<String, String> DEFAULTS = Map.of();
    static final Map<String, String> VERBOSE = Map.of("NCCL_DEBUG", "INFO");

    /** The statuses of a process that a signal has ended. */
    static final int SEGMENTATION_FAULT = 128 + 11;

    static final int BROKEN_PIPE = 128 + 13;

    /** It would warn of every tree's link to the JDK. */
    private static final Logger JUNIT_CLEAN_UP = Logger.getLogger("org.junit.jupiter.engine.extension");

    static StagedTree tree;

    @BeforeAll
    static void stage(@TempDir Path folder) throws Exception {
        assumeTrue(OS.LINUX.isCurrentOs(), "NCCL runs on Linux only");
        JUNIT_CLEAN_UP.setLevel(Level.SEVERE);
        tree = StagedTree.stage(folder.resolve("the tree"));
    }
}
