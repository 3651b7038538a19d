package io.braid.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Program;
import io.braid.testing.Slow;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DriverTest extends PluginFixture {
    @ParameterizedTest
    @ValueSource(ints = {6, 7, 8, 9, 10, 11, 12})
    void shouldKeepNcclsContract(int abi) throws Exception {
        assertThat(tree.drive(DEFAULTS, "check --abi " + abi))
                .contains("\"plugin\":\"Braid\",\"abi\":" + abi, "checking unload_and_load_again", "\"passed\":13");
    }

    @ParameterizedTest
    @CsvSource({"oneway,2", "across,4", "ring,3"})
    void shouldCarryEveryByte(String pattern, int ranks) throws Exception {
        String output = tree.drive(
                DEFAULTS,
                "bandwidth --verify --size 70001 --warmup 0 --seconds 1 --interval 0.5 --pattern " + pattern
                        + " --ranks " + ranks);

        assertThat(field(output, "bytes")).isPositive();
        assertThat(output).containsPattern("\"series_gb_per_s\":\\[[0-9.]+,[0-9.]+]");
    }

    @Test
    void shouldTimeRoundTripsBetweenProcessesStartedApart(@TempDir Path folder) throws Exception {
        try (Program other = Program.start(
                DEFAULTS, StagedTree.DRIVER, "pingpong", "--plugin", tree.plugin(), "--rank", 1, "--dir", folder)) {
            String output = tree.drive(DEFAULTS, "pingpong --warmup 0 --seconds 0.2 --rank 0 --dir " + folder);

            assertThat(field(output, "median_us")).isPositive().isLessThanOrEqualTo(field(output, "p99_us"));
            assertThat(other.await(0)).isEmpty();
        }
        assertThat(Program.run(1, DEFAULTS, StagedTree.DRIVER, "start", "--plugin", "x", "--rank", 0, "--dir", folder))
                .contains("give each run an empty folder");
    }

    @Test
    @Slow
    void shouldHoldIdleLinksWithOneDescriptorEachAndNoMoreThreads() throws Exception {
        String few = tree.drive(DEFAULTS, "idle --links 2 --warmup 1.2 --seconds 0.1");
        String many = tree.drive(DEFAULTS, "idle --links 256 --warmup 1.2 --seconds 0.1");

        // The JVM and the counters' file take a few for a moment, at times of their own. A link's cost shows 254 times.
        int momentary = 4;
        assertThat(field(many, "threads") - field(few, "threads")).isLessThanOrEqualTo(momentary);
        assertThat(field(many, "descriptors") - field(few, "descriptors")).isLessThanOrEqualTo(254 + momentary);
        assertThat(field(few, "rss_bytes")).isLessThan(100e6);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "start                                     | --plugin is missing",
                "walk --plugin x                           | 'walk' is not a mode: use one of check,",
                "start --plugin x --abi 5                  | --abi 5 is not allowed: use a whole number from 6 to 12",
                "bandwidth --plugin x --size 4X            | --size 4X is not allowed",
                "bandwidth --plugin x --seconds nan        | --seconds nan is not allowed",
                "bandwidth --plugin x --ranks 3            | cannot pair 3 ranks",
                "start --plugin x --rank 0                 | --rank and --dir go together",
                "ring --plugin x --inflight 1              | --inflight 1 would stall a ring: use 2 or more",
                "ring --plugin x --buffer 2G               | --buffer 2G is not allowed",
                "fanin --plugin x --ranks 3                | cannot pair 3 ranks",
                "bursts --plugin x --verify                | bursts has no --verify",
                "fanin --plugin x --operations 0           | --operations 0 is not allowed",
            })
    void shouldRefuseABadCommandLine(String arguments, String complaint) throws Exception {
        assertThat(Program.run(2, DEFAULTS, "sh", "-c", "exec \"$0\" " + arguments, StagedTree.DRIVER))
                .contains(complaint);
    }

    private static double field(String json, String name) {
        Matcher value = Pattern.compile("\"" + name + "\":([0-9.]+)").matcher(json);
        assertThat(value.find()).as(json).isTrue();
        return Double.parseDouble(value.group(1));
    }
}
