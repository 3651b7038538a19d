package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.braid;
import static io.braid.internal.cli.CliProcess.objects;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonObject;
import io.braid.internal.cli.CliProcess.Result;
import io.braid.testing.Slow;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class PerfIT {
    @Test
    void shouldPrintAnAllreduceInTheColumnsOfNcclTests() throws Exception {
        String table = braid("allreduce -b 1K -e 1M -f 32 -n 2 -w 0".split(" "))
                .assertStatus(0)
                .out();

        assertThat(table).contains("algbw", "busbw", "#wrong", "# Out of bounds values : 0 OK");
        assertThat(table.lines().filter(line -> !line.startsWith("#")))
                .hasSize(3)
                .allMatch(line -> line.matches(" +\\d+ +\\d+ +float +sum +-1(( +[0-9.]+){3} +0){2}"));
    }

    @Test
    @Slow
    void shouldCheckEveryOperationTypeAndReductionOnAnOddNumberOfRanks() throws Exception {
        Result result = braid("perf -g 3 -b 1000 -e 1000 -n 1 -w 0 -d all -o all -r 2 --json".split(" "));

        JsonObject report = result.assertStatus(0).json();
        List<JsonObject> rows = objects(report, "results");
        assertThat(report.get("wrong").getAsLong()).isZero();
        assertThat(rows.stream().map(row -> row.get("operation")).collect(Collectors.toSet()))
                .hasSize(12);
        assertThat(rows).hasSize((3 * 5 + 8) * 8 + 1);
        JsonObject allreduce = rows.get(0).getAsJsonObject("in_place");
        assertThat(allreduce.get("wrong").getAsLong()).isZero();
        assertThat(allreduce.get("busbw_gb_per_s").getAsDouble())
                .isCloseTo(1000 / allreduce.get("time_us").getAsDouble() / 1000 * 4 / 3, withinPercentage(0.1));
    }

    @Test
    void shouldCheckTheOperationsOnArraysFromEmptyToBulk() throws Exception {
        Result result =
                braid("perf allgatherbytes broadcastbytes sendrecvbytes -g 3 -b 0 -e 1M -f 512 -n 1 -w 0 -r 1 --json"
                        .split(" "));

        assertThat(objects(result.assertStatus(0).json(), "results"))
                .hasSize(3 * 4)
                .allMatch(
                        row -> row.getAsJsonObject("out_of_place").get("wrong").getAsLong() == 0);
    }

    @Test
    void shouldBeARankWhenALauncherStartsIt() throws Exception {
        Result result =
                CliProcess.shell("\"$braid\" run -n 2 --no-prefix \"$braid\" perf sendrecv_perf -g 1 -e 8 --json");

        assertThat(result.assertStatus(0).json().get("ranks").getAsInt()).isEqualTo(2);
    }

    @Test
    void shouldRefuseABadFlagOnceBeforeAnyRankStarts() throws Exception {
        assertThat(braid("perf", "-d", "quad").assertStatus(2).err().lines())
                .singleElement()
                .asString()
                .contains("'quad'", "bfloat16");
    }
}
