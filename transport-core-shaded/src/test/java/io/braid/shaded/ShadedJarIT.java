package io.braid.shaded;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Native;
import io.braid.testing.Needs;
import io.braid.testing.Program;
import io.braid.testing.Variables;
import io.netty.channel.epoll.Epoll;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.agrona.concurrent.Agent;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ShadedJarIT {
    private static final String JAR = System.getProperty("shaded.jar");

    @Test
    void shouldHoldNothingThatCanClashWithTheHostsLibraries() throws Exception {
        try (JarFile jar = new JarFile(JAR)) {
            List<String> files = jar.stream()
                    .filter(entry -> !entry.isDirectory())
                    .map(JarEntry::getName)
                    .toList();

            assertThat(files)
                    .allMatch(name -> name.matches(
                            "io/braid/.*|module-info.class|META-INF/(MANIFEST.MF|LICENSE.*|NOTICE.*|.*io.braid.*)"))
                    .filteredOn(name -> name.startsWith("META-INF/native/"))
                    .map(name -> name.replace("META-INF/native/libio_braid_internal_shaded_netty_", ""))
                    .containsExactlyInAnyOrder(
                            "transport_native_epoll_x86_64.so",
                            "transport_native_epoll_aarch_64.so",
                            "tcnative_linux_x86_64.so",
                            "tcnative_linux_aarch_64.so");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"BRAID_SOCKETS=epoll BRAID_ZERO_COPY=splice", "TLS BRAID_TLS_PROVIDER=boringssl"})
    void shouldRunOnTheModulePathWithNoFlag(String settings, @TempDir Path folder) throws Exception {
        Needs.that(System.getProperty("os.name").equals("Linux"), "the native libraries need Linux");
        String libraries = JAR + File.pathSeparator + Program.origin(Native.class);
        Path module = Files.writeString(folder.resolve("module-info.java"), "module user { requires io.braid; }");
        String echo = "src/test/java/io/braid/shaded/Echo.java";
        Program.run(0, Map.of(), Program.JAVA + "c", "-p", libraries, "-d", folder, module, echo);

        String output = Program.run(
                0,
                Variables.parse(settings),
                Program.JAVA,
                "-p",
                libraries + File.pathSeparator + folder,
                "-m",
                "user/" + Echo.class.getName());

        assertThat(output).contains("exact: true").doesNotContain("Exception", "Error");
    }

    @ParameterizedTest(name = "{0} sockets, JNA {1}")
    @CsvSource({"epoll, true", "epoll, false", "jdk, false"})
    void shouldCarryAMessageOnItsOwn(String sockets, boolean withJna) throws Exception {
        String classPath = JAR
                + File.pathSeparator
                + Program.origin(Echo.class)
                + (withJna ? File.pathSeparator + Program.origin(Native.class) : "");

        String output =
                Program.run(0, Map.of("BRAID_SOCKETS", sockets), Program.JAVA, "-cp", classPath, Echo.class.getName());

        assertThat(output).contains("exact: true").doesNotContain("Exception", "Error");
    }

    @ParameterizedTest
    @ValueSource(strings = {"netty-4.1", "agrona-2"})
    void shouldKeepEpollAndZeroCopyBesideTheHostsLibraries(String library) throws Exception {
        Needs.that(System.getProperty("os.name").equals("Linux"), "epoll and splice need Linux");

        // Either setting is an error where it cannot be met.
        String output = echo(0, Map.of("BRAID_SOCKETS", "epoll", "BRAID_ZERO_COPY", "splice"), host(library, "*"), JAR);

        assertThat(output).contains("exact: true").doesNotContain("Exception", "Error");
    }

    @Test
    void shouldKeepItsOwnBoringSslBesideTheHostsNetty() throws Exception {
        String output = echo(0, Variables.parse("TLS BRAID_TLS_PROVIDER=boringssl"), host("netty-4.1", "*"), JAR);

        assertThat(output).contains("exact: true").doesNotContain("Exception", "Error");
    }

    @Test
    void shouldLetThePlainJarUseTheJdksTlsWithoutTcnativeAndSaySo() throws Exception {
        String[] libraries = {System.getProperty("plain.jar"), Program.origin(Agent.class), host("netty-4.1", "*")};

        assertThat(echo(0, Variables.parse("TLS"), libraries)).contains("exact: true", "so the JDK's TLS serves");
    }

    /** Maven may choose the host's version for all of Netty's jars, or only for those that the host uses. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void shouldLetThePlainJarFallBackBesideAnOlderNetty(boolean all) throws Exception {
        List<String> classPath = new ArrayList<>(List.of(System.getProperty("plain.jar"), Program.origin(Agent.class)));
        try (Stream<Path> jars = Files.list(Path.of(host("netty-4.1", "")))) {
            jars.map(Path::toString)
                    .filter(jar -> all || !jar.contains("epoll"))
                    .forEach(classPath::add);
        }
        if (!all) {
            classPath.add(Program.origin(Epoll.class));
        }

        assertThat(echo(0, Map.of(), classPath.toArray(new String[0])))
                .contains("exact: true", "transport-core-shaded");
    }

    @Test
    void shouldLetThePlainJarNameTheCureBesideAgrona2() throws Exception {
        assertThat(echo(1, Map.of(), System.getProperty("plain.jar"), host("agrona-2", "*")))
                .contains("UsageException", "transport-core-shaded");
    }

    private static String host(String library, String file) {
        return Path.of(System.getProperty("host.libraries"), library) + File.separator + file;
    }

    private static String echo(int status, Map<String, String> settings, String... libraries) throws Exception {
        String classPath = String.join(
                File.pathSeparator,
                String.join(File.pathSeparator, libraries),
                Program.origin(Echo.class),
                Program.origin(Native.class));
        return Program.run(status, settings, Program.JAVA, "-cp", classPath, Echo.class.getName());
    }
}
