package io.braid.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PackagedDocsIT {
    private static final Pattern LOCAL_LINK = Pattern.compile("]\\((?!https?:)([^)\\s]+)\\)");
    private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.+)$");

    @Test
    void shouldHaveNoDeadLinkInTheInstallTree() throws IOException {
        Path tree = Path.of(System.getProperty("braid.home"));

        assertThat(tree.resolve("docs/install.md")).exists();
        assertThat(deadLinks(tree)).isEmpty();
    }

    @Test
    void shouldFindMissingFilesMissingHeadingsAndWaysOutOfTheTree(@TempDir Path tree) throws IOException {
        Files.writeString(tree.resolve("a.md"), """
                # What's `braid env`?
                [1](#whats-braid-env) [2](a.md#comment) [3](b.md) [4](..)
                ```sh
                # comment
                ```
                """);

        assertThat(deadLinks(tree)).containsExactly("a.md: a.md#comment", "a.md: b.md", "a.md: ..");
    }

    private static List<String> deadLinks(Path tree) throws IOException {
        List<String> dead = new ArrayList<>();
        try (Stream<Path> files = Files.walk(tree)) {
            for (Path page : files.filter(file -> isOwnPage(tree, file)).toList()) {
                for (String link : find(LOCAL_LINK, page)) {
                    if (!leadsSomewhere(tree, page, link)) {
                        dead.add(tree.relativize(page) + ": " + link);
                    }
                }
            }
        }
        return dead;
    }

    private static boolean isOwnPage(Path tree, Path file) {
        return file.toString().endsWith(".md") && !file.startsWith(tree.resolve("runtime"));
    }

    private static boolean leadsSomewhere(Path tree, Path page, String link) throws IOException {
        String[] parts = link.split("#", 2);
        Path target = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]).normalize();
        return target.startsWith(tree)
                && Files.exists(target)
                && (parts.length == 1
                        || find(HEADING, target).stream()
                                .anyMatch(heading -> anchor(heading).equals(parts[1])));
    }

    /** As GitHub makes it. */
    private static String anchor(String heading) {
        return heading.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-');
    }

    private static List<String> find(Pattern pattern, Path page) throws IOException {
        String prose = Files.readString(page).replaceAll("(?s)```.*?```", "");
        return pattern.matcher(prose).results().map(found -> found.group(1)).toList();
    }
}
