package io.braid.internal.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.braid.UsageException;
import io.braid.testing.Fuzzing;
import io.braid.testing.Repeats;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SettingsFuzzTest {
    @Test
    void shouldAcceptOrRefuseAnyTextAndNeverBreak(@TempDir Path scratch) throws Exception {
        List<byte[]> seeds = new ArrayList<>();
        for (String value : List.of("1.5 MiB", "1m30s", "'40000-40009'\r", "4-7,12", "0x7fffffffffffffff", "auto")) {
            for (int i = 0; i < Target.NAMES.size(); i++) {
                seeds.add(((char) i + value).getBytes(UTF_8));
            }
        }
        Fuzzing.run(Target.class, Repeats.of(20_000), scratch, seeds);
    }

    /** The first byte picks a variable, and the rest is its value and the name of an unknown one. */
    public static final class Target {
        static final List<String> NAMES = names();

        private Target() {}

        public static void fuzzerTestOneInput(byte[] input) {
            if (input.length == 0) {
                return;
            }
            String name = NAMES.get((input[0] & 0xFF) % NAMES.size());
            String value = new String(input, 1, input.length - 1, UTF_8);
            Config config;
            try {
                config = Config.of(Map.of(name, value, "BRAID_?" + value, ""));
            } catch (UsageException e) {
                require(name.startsWith("BRAID_"), "a value that NCCL takes was refused");
                require(e.getMessage().startsWith(name + "=") && isOneLine(e.getMessage()), "unclear refusal");
                return;
            }
            for (Option<?> option : OptionCatalog.ALL) {
                if (config.isSet(option)) {
                    require(config.get(option) != null && isOneLine(config.text(option)), "unusable value");
                }
            }
            for (List<String> notes : List.of(config.warnings(), config.remarks())) {
                notes.forEach(note -> require(isOneLine(note), "a note could forge a log line"));
            }
        }

        private static List<String> names() {
            List<String> names = new ArrayList<>(NcclVariablesTest.NUMERIC);
            for (Option<?> option : OptionCatalog.ALL) {
                names.add(option.name());
            }
            return names;
        }

        private static boolean isOneLine(String text) {
            return text.length() < 1000 && text.chars().noneMatch(Character::isISOControl);
        }

        private static void require(boolean holds, String otherwise) {
            if (!holds) {
                throw new AssertionError(otherwise);
            }
        }
    }
}
