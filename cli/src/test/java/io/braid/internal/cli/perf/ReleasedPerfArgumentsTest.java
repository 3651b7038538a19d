package io.braid.internal.cli.perf;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.cli.Released;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

class ReleasedPerfArgumentsTest {
    static List<String> arguments() throws IOException {
        return Released.lines("perf-arguments");
    }

    @ParameterizedTest
    @MethodSource("arguments")
    void shouldReadTheArgumentsOfPerfAsTheReleaseDid(String line) {
        String[] parts = line.split(" -> ", 2);
        PerfCommand command = CommandLine.populateCommand(new PerfCommand(), parts[0].split(" "));

        List<BenchmarkCase> cases = command.sweep.cases(command.workloads(), 2);

        BenchmarkCase first = cases.get(0);
        assertThat(first.workload() + " " + first.type() + " " + first.op() + " " + first.sizeBytes() + ".."
                        + cases.get(cases.size() - 1).sizeBytes())
                .isEqualToIgnoringCase(parts[1]);
    }
}
