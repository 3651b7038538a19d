package io.braid.shaded;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Native;
import io.braid.testing.Program;
import java.io.File;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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
                    .allMatch(
                            name -> name.matches("io/braid/.*|META-INF/(MANIFEST.MF|LICENSE.*|NOTICE.*|.*io.braid.*)"))
                    .anyMatch(name -> name.startsWith("META-INF/native/libio_braid_internal_shaded_netty_"));
        }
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
}
