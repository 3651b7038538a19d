package io.braid.internal.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class SweepOptionsTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "ALLREDUCE | -b 0 -e 16 | [0, 4, 8, 16]",
                "ALLREDUCE | -b 1k -e 1MiB -f 32 | [1024, 32768, 1048576]",
                "ALLREDUCE | -b 8G | [8589934592]",
                "ALLREDUCE | -e 4 | [4]",
                "ALLGATHER | -b 8 -e 64 | [12, 24, 60]",
                "BARRIER | -d all | [0]"
            })
    void shouldFitSizesToWholeElementsOnThreeRanks(Workload workload, String flags, String sizes) {
        assertThat(cases(workload, flags).stream().map(BenchmarkCase::sizeBytes).toList())
                .hasToString(sizes);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "-b 2M -e 1M | -b 2097152 is beyond -e 1048576",
                "-e 1T | '1T' is not allowed",
                "-f 1 | -f 1 is not allowed",
                "-n 0 | use 1 or more",
                "-r 3 | use 0 to 2",
                "-o xor | use sum, prod, min, max, avg or all"
            })
    void shouldRefuseWithTheCure(String flags, String message) {
        assertThatThrownBy(() -> cases(Workload.REDUCE, flags)).hasMessageContaining(message);
    }

    private static List<BenchmarkCase> cases(Workload workload, String flags) {
        return CommandLine.populateCommand(new SweepOptions(), flags.split(" ")).cases(List.of(workload), 3);
    }
}
