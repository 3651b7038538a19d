package io.braid.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** The lists in src/test/resources/released: what the last release offered, one fact a line. */
public final class Released {
    private Released() {}

    /** The lines of a list, without its comments. */
    public static List<String> lines(String list) throws IOException {
        try (InputStream in = Released.class.getResourceAsStream("/released/" + list + ".txt")) {
            assertThat(in).as("released/%s.txt", list).isNotNull();
            List<String> lines = new String(in.readAllBytes(), StandardCharsets.UTF_8)
                    .lines()
                    .filter(line -> !line.isBlank() && !line.startsWith("#"))
                    .toList();
            assertThat(lines).as("released/%s.txt", list).isNotEmpty();
            return lines;
        }
    }

    /** Allows additions only. It leaves {@code present} in target/released, to be the next release's list. */
    static void assertKept(String list, Collection<String> present) throws IOException {
        Path record = Files.createDirectories(Path.of("target/released")).resolve(list + ".txt");
        Files.write(record, new TreeSet<>(present));
        Set<String> lost = new TreeSet<>(lines(list));
        lost.removeAll(present);
        assertThat(lost)
                .as("released, but now gone or changed; %s has what is there instead", record.toAbsolutePath())
                .isEmpty();
    }
}
