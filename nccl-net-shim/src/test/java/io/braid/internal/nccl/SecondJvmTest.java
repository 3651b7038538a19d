package io.braid.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Program;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The plugin in a process that has, or gets, another Java. */
class SecondJvmTest extends PluginFixture {
    private static final String LIBJVM = "lib/server/libjvm.so";

    private static StagedTree isolated;

    @BeforeAll
    static void isolateACopyOfTheJdk(@TempDir Path folder) throws Exception {
        isolated = StagedTree.stage(folder);
        Files.delete(isolated.runtime());
        String script = "mkdir -p \"$2/lib/server\" && cp \"$1\"/lib/*.so \"$2/lib\" && cp \"$1/$3\" \"$2/$3\""
                + " && ln -s \"$1/lib/modules\" \"$1/lib/tzdb.dat\" \"$2/lib\" && ln -s \"$1/conf\" \"$1/release\" \"$2\"";
        Program.run(0, DEFAULTS, "sh", "-c", script, "sh", StagedTree.JDK, isolated.runtime(), LIBJVM);
        Program.run(0, DEFAULTS, StagedTree.MODULE.resolveSibling("packaging/isolate-runtime"), isolated.runtime());
    }

    @Test
    void shouldLeaveALaterLibraryAJvmOfItsOwn() throws Exception {
        Map<String, String> variables = Map.of(
                "HOST_LIBJVM", StagedTree.JDK.resolve(LIBJVM).toString(),
                "CLASSPATH", Program.origin(SecondJvmProgram.class));

        assertThat(isolated.host(0, variables, "java_after_plugin")).contains("the host's Java caught 1000 faults");
    }

    @Test
    void shouldStartBesideAnOlderLibjvmOrNameIt(@TempDir Path old) throws Exception {
        Files.createDirectories(old.resolve(LIBJVM).getParent());
        Files.copy(StagedTree.JDK.resolve(LIBJVM), old.resolve(LIBJVM));
        Files.writeString(old.resolve("release"), "JAVA_VERSION=\"11.0.2\"\n");
        Map<String, String> variables = Map.of("LD_PRELOAD", old.resolve(LIBJVM).toString(), "NCCL_DEBUG", "INFO");

        assertThat(isolated.host(0, variables, "try_init")).contains("init gave 0", "from " + isolated.runtime());
        assertThat(tree.host(0, variables, "try_init"))
                .contains("this process has loaded an older Java from " + old)
                .doesNotContain("init gave 0", "install Braid again");
    }
}
