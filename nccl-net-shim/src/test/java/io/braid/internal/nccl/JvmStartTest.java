package io.braid.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.util.Version;
import io.braid.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Finding and starting the JVM, and failing without harm to the host. */
class JvmStartTest extends PluginFixture {
    private static final String STARTED = "init gave 0";

    @TempDir
    Path folder;

    @Test
    void shouldAnnounceItselfOnce() throws Exception {
        assertThat(tree.host(0, VERBOSE, "try_init"))
                .containsOnlyOnce("INFO NET/Braid: using Braid " + Version.CURRENT + " on lo <127.0.0.1>, with Java "
                        + System.getProperty("java.version"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "BRAID_JAVA_HOME    | /no/%s/java         | /no/%s/java holds no Java runtime | set BRAID_JAVA_HOME",
                "BRAID_JAVA_OPTS    | -XX:+NoSuchFlag     | Unrecognized VM option       | check BRAID_JAVA_OPTS",
                "BRAID_JAVA_OPTS    | -Xms1k -Xmx1k       | Too small                    | check BRAID_JAVA_OPTS",
                "BRAID_JAVA_OPTS    | -XX:+UseG1GC        | Multiple garbage collectors  | check BRAID_JAVA_OPTS",
                "BRAID_JAVA_OPTS    | -agentlib:nothing   | nothing                      | check BRAID_JAVA_OPTS",
                "BRAID_JAVA_OPTS    | --add-modules=none  | none                         | check BRAID_JAVA_OPTS",
                "BRAID_JAVA_OPTS    | -Da=\"b             | has an open quote            | close it",
                "BRAID_STREAMS      | many%n              | BRAID_STREAMS=many%n         | use auto",
                "NCCL_SOCKET_IFNAME | nosuch0             | nosuch0                      | lo",
            })
    void shouldFailInitWithCauseAndCure(String variable, String value, String cause, String cure) throws Exception {
        assertRefused(tree.host(0, Map.of(variable, value), "try_init"), cause, cure);
    }

    @Test
    void shouldNotPassOffAnExitByOptionAsSuccess() throws Exception {
        assertThat(tree.host(1, Map.of("BRAID_JAVA_OPTS", "-Xlog:help"), "try_init"))
                .contains("an option ends the process: remove it from BRAID_JAVA_OPTS");
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "0x0", " Off\r", "\"false\""})
    void shouldBeDisabledQuietlyAndWithoutJava(String value) throws Exception {
        Map<String, String> variables = Map.of("NCCL_FAST_SOCKET_ENABLE", value, "BRAID_JAVA_HOME", "/no/java");

        assertThat(tree.host(0, variables, "try_init")).isEqualTo("init gave 5, without a warning\n".repeat(2));
    }

    @Test
    void shouldTakeSettingsAsPeopleTypeThem() throws Exception {
        Map<String, String> variables = Map.of(
                "NCCL_DEBUG", "INFO",
                "NCCL_FAST_SOCKET_ENABLE", "TRUE",
                "BRAID_JAVA_HOME", " \"" + StagedTree.JDK + "\"\r",
                "BRAID_JAVA_OPTS", " -Xmx64m  -XX:+PrintCommandLineFlags -XX:ErrorFile='a b'\r");

        assertThat(tree.host(0, variables, "try_init"))
                .contains(STARTED, "-XX:MaxHeapSize=67108864", "-XX:ErrorFile=a b ");
    }

    @ParameterizedTest
    @ValueSource(strings = {"nccl-net-shim", "transport-core", "agrona", "jna", "netty-common"})
    void shouldReportAMissingJar(String name) throws Exception {
        StagedTree damaged = StagedTree.stage(folder);
        try (Stream<Path> jars = Files.list(damaged.jars())) {
            Files.delete(jars.filter(jar -> jar.getFileName().toString().startsWith(name))
                    .findFirst()
                    .orElseThrow());
        }

        assertRefused(damaged.host(0, DEFAULTS, "try_init"), damaged.jars().toString(), "install Braid again");
    }

    @Test
    void shouldNotBlameTheTreeForAJavaThatLacksAModule() throws Exception {
        String output = tree.host(0, Map.of("BRAID_JAVA_OPTS", "--limit-modules=java.base"), "try_init");

        assertThat(output).contains("this Java lacks a module").doesNotContain("install Braid again");
    }

    @Test
    void shouldFollowALinkToThePluginButRefuseACopy() throws Exception {
        StagedTree elsewhere = new StagedTree(folder);
        Files.createDirectories(elsewhere.plugin().getParent());
        Files.createSymbolicLink(elsewhere.plugin(), tree.plugin());
        assertThat(elsewhere.host(0, DEFAULTS, "try_init")).contains(STARTED);

        Files.delete(elsewhere.plugin());
        Files.copy(tree.plugin(), elsewhere.plugin());
        assertRefused(elsewhere.host(0, DEFAULTS, "try_init"), "no readable jar in " + elsewhere.jars(), "link to it");
    }

    @ParameterizedTest
    @CsvSource({"server/libjvm.so,0", "server/libjvm.so,100000", "libnet.so,10"})
    void shouldSkipABundledRuntimeThatCannotLoad(String library, int keptBytes) throws Exception {
        StagedTree damaged = StagedTree.stage(folder);
        Files.delete(damaged.runtime());
        Path lib = damaged.runtime().resolve("lib");
        Files.createDirectories(lib.resolve("server"));
        for (String part : "modules server/libjvm.so libjimage.so libjava.so libzip.so libnet.so".split(" ", -1)) {
            byte[] content =
                    part.equals("modules") ? new byte[0] : Files.readAllBytes(StagedTree.JDK.resolve("lib/" + part));
            Files.write(lib.resolve(part), part.equals(library) ? Arrays.copyOf(content, keptBytes) : content);
        }

        assertThat(damaged.host(0, withJava(StagedTree.JDK, folder), "try_init"))
                .contains("skipping the bundled runtime: " + lib.resolve(library), STARTED, "from " + StagedTree.JDK);
    }

    @Test
    void shouldSearchJavaHomeThenPathAndListAllThatItTried() throws Exception {
        StagedTree bare = StagedTree.stage(folder.resolve("bare"));
        Files.delete(bare.runtime());
        Path old = Files.createDirectory(folder.resolve("java8"));
        Files.writeString(old.resolve("release"), "IMPLEMENTOR=\"x\"\nJAVA_VERSION=\"1.8.0_402\"\n");

        assertThat(bare.host(0, withJava(old, StagedTree.JDK.resolve("bin")), "try_init"))
                .contains(STARTED, "from " + StagedTree.JDK);
        assertRefused(
                bare.host(0, withJava(old, folder), "try_init"),
                "JAVA_HOME: " + old + " is Java 8; PATH has no java",
                "name it in BRAID_JAVA_HOME");
    }

    @Test
    void shouldStartFromAFolderThatTheLocaleCannotSpell() throws Exception {
        String script = "to=\"$1/t$(printf '\\303\\274')r\" && cp -R \"$2\" \"$to\" && LC_ALL=C \"$3\" start"
                + " --plugin \"$to/lib/libnccl-net-braid.so\"; status=$?; rm -r \"$to\"; exit $status";

        assertThat(Program.run(0, DEFAULTS, "sh", "-c", script, "sh", folder, tree.root(), StagedTree.DRIVER))
                .contains("first_message_seconds");
    }

    @Test
    void shouldNeedNoTemporaryFolderAndStillUseNativeSockets() throws Exception {
        Path log = folder.resolve("libraries.log");
        Map<String, String> variables = Map.of(
                "TMPDIR", "/proc/none",
                "HOME", "/proc/none",
                "BRAID_JAVA_OPTS", "-Djava.io.tmpdir=/proc/none -Xlog:library:file=" + log);

        tree.host(0, variables, "deep_stack");

        assertThat(Files.readString(log))
                .contains("Loaded library " + tree.jars().resolve("native/libnetty"));
    }

    private static Map<String, String> withJava(Path home, Path onPath) throws IOException {
        Map<String, String> variables = new HashMap<>(VERBOSE);
        variables.put("JAVA_HOME", home.toString());
        variables.put("PATH", onPath.toRealPath().toString());
        return variables;
    }

    /** Both attempts fail, through the logger and on standard error. */
    private static void assertRefused(String output, String cause, String cure) {
        assertThat(output.lines().filter(line -> line.matches("init gave [235], with a warning")))
                .as(output)
                .hasSize(2);
        assertThat(output.lines().filter(line -> line.startsWith("NET/Braid: cannot start: ")))
                .as(output)
                .hasSize(2)
                .allSatisfy(line -> assertThat(line).contains(cause, cure));
    }
}
