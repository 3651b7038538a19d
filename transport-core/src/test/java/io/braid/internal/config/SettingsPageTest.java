package io.braid.internal.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class SettingsPageTest {
    private static final String REGENERATE = "mvn -q -pl transport-core test -Dtest=SettingsPageTest -Dregenerate";
    private static final String BEGIN = "<!-- Generated from the declarations by: " + REGENERATE + " -->\n";
    private static final String END = "<!-- End of the generated part. -->\n";

    @Test
    void shouldMatchTheDeclarations() throws IOException {
        Path path = Path.of(System.getProperty("braid.root"), "docs", "settings.md");
        String page = Files.readString(path);
        assertThat(page).containsSubsequence(BEGIN, END);
        String current = page.substring(0, page.indexOf(BEGIN)) + BEGIN + tables() + page.substring(page.indexOf(END));
        if (Boolean.getBoolean("regenerate")) {
            Files.writeString(path, current);
        }
        assertThat(Files.readString(path))
                .withFailMessage("docs/settings.md is out of date. Run: %s", REGENERATE)
                .isEqualTo(current);
    }

    @Test
    void shouldDeclareEachNameOnceWithHelp() {
        assertThat(OptionCatalog.ALL)
                .extracting(Option::name)
                .doesNotHaveDuplicates()
                .allMatch(n -> n.startsWith("BRAID_"));
        assertThat(OptionCatalog.ALL).extracting(Option::help).allMatch(help -> help.endsWith("."));
    }

    private static String tables() {
        StringBuilder text = new StringBuilder();
        for (OptionCatalog.Section section : OptionCatalog.SECTIONS) {
            text.append("\n## ").append(section.title());
            text.append("\n\n| Variable | Default | Allowed | Meaning |\n|---|---|---|---|\n");
            for (Option<?> option : section.options()) {
                text.append("| `%s` | %s | %s | %s |"
                                .formatted(
                                        option.name(),
                                        option.defaultText().isEmpty() ? "unset" : "`" + option.defaultText() + "`",
                                        cell(allowed(option)),
                                        cell(option.help())))
                        .append('\n');
            }
        }
        return text.append('\n').toString();
    }

    /** The page explains each kind of value once, so a row needs only the range. */
    private static String allowed(Option<?> option) {
        return option.type().allowed().replaceAll("a (size|time) from |any |the | of a file$| such as \\S+,", "");
    }

    private static String cell(String text) {
        return text.replace("|", "\\|").replace("<", "&lt;");
    }
}
