package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.braid;
import static io.braid.internal.cli.CliProcess.objects;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.braid.internal.cli.CliProcess.Result;
import io.braid.testing.Needs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What scripts rely on in the install tree, apart from JSON. */
class ReleasedCommandsIT {
    @Test
    void shouldKeepEverySettingAndItsDefault() throws Exception {
        Released.assertKept("setting-defaults", settings(Map.of(), "").toList());
    }

    @Test
    void shouldKeepTheMeaningOfNcclsAndFastSocketsVariables() throws Exception {
        List<String> lines = new ArrayList<>();
        for (String given : Released.lines("nccl-variables-given")) {
            Map<String, String> variables = new HashMap<>();
            Stream.of(given.split(" ")).forEach(word -> variables.put(word.split("=", 2)[0], word.split("=", 2)[1]));
            settings(variables, "NCCL_").forEach(lines::add);
        }

        Released.assertKept("nccl-variables", lines);
    }

    @Test
    void shouldKeepTheVariablesThatEnvAndRunSet(@TempDir Path folder) throws Exception {
        // Only a program of this name gets a class path.
        Path java = Files.createSymbolicLink(folder.resolve("java"), Path.of("/bin/sh"));
        String run = "run -n 2 --nodes 3 --node-rank 1 --rendezvous 127.0.0.1:29500 " + java + " -c env";
        Map<String, String> secret = Map.of("BRAID_JOB_SECRET", "given");
        List<String> lines = new ArrayList<>();

        output(Map.of(), "env").forEach(line -> lines.add("env: " + line));
        output(Map.of(), "env --nccl-conf").forEach(line -> lines.add("env --nccl-conf: " + line));
        output(secret, run)
                .filter(line ->
                        line.matches("\\[\\d] (BRAID_|NCCL_NET|MASTER_|LOCAL_|RANK|WORLD_|LD_LIB|CLASSP|PYTHONU).*"))
                .forEach(line -> lines.add("run: " + line));
        output(Map.of(), "run --no-prefix env")
                .filter(line -> line.matches("BRAID_(JOB_SECRET|RENDEZVOUS)=.+"))
                .forEach(line -> lines.add("run alone: " + line.replaceFirst("\\w+$", "...")));

        Released.assertKept("variables", lines);
    }

    static List<String> statuses() throws IOException {
        return Released.lines("exit-statuses");
    }

    @ParameterizedTest
    @MethodSource("statuses")
    void shouldKeepTheExitStatus(String line) throws Exception {
        String[] parts = line.split(" +", 2);

        CliProcess.shell("PATH=\"${braid%/*}:$PATH\"; " + parts[1]).assertStatus(Integer.parseInt(parts[0]));
    }

    @Test
    void shouldKeepTheKeysOfTheTotalsLine() throws Exception {
        String log = CliProcess.driver(Map.of("NCCL_DEBUG", "INFO"), "start")
                .finish()
                .assertStatus(0)
                .err();

        Released.assertKept(
                "totals",
                log.lines()
                        .filter(line -> line.contains("NET/Braid: totals: "))
                        .flatMap(line -> matches(line, "\\w+(?==\\d+)"))
                        .toList());
    }

    @Test
    void shouldExportTheSameSymbolsUnderBothOfThePluginsNames() throws Exception {
        Needs.that(CliProcess.shell("command -v nm").status() == 0, "nm, of binutils, is not installed");
        List<String> lines = new ArrayList<>();
        for (String file : List.of("lib/libnccl-net-braid.so", "lib/libnccl-net.so")) {
            List<String> nm = List.of(
                    "nm", "-D", "--defined-only", CliProcess.HOME.resolve(file).toString());
            Result symbols = new CliProcess(Map.of(), nm).finish().assertStatus(0);
            matches(symbols.out(), "(?m)nccl\\w+$").forEach(symbol -> lines.add(file + " " + symbol));
        }

        Released.assertKept("symbols", lines);
    }

    /** The settings in effect whose source starts with {@code source}. */
    private static Stream<String> settings(Map<String, String> variables, String source) throws Exception {
        Map<String, String> withoutConf = new HashMap<>(variables);
        withoutConf.put("NCCL_CONF_FILE", "/dev/null");
        JsonObject report = braid(withoutConf, "doctor", "--json").json();
        assertThat(objects(report, "settings")).isNotEmpty();
        return objects(report, "settings").stream()
                .filter(setting -> setting.get("source").getAsString().startsWith(source))
                .map(setting -> setting.get("name").getAsString() + "="
                        + setting.get("value").getAsString() + " ("
                        + setting.get("source").getAsString() + ")");
    }

    /** The lines, with TREE for the install tree, and without the quotes that only some paths need. */
    private static Stream<String> output(Map<String, String> variables, String arguments) throws Exception {
        return braid(variables, arguments.split(" "))
                .assertStatus(0)
                .out()
                .replace(CliProcess.HOME.toRealPath().toString(), "TREE")
                .replace("'", "")
                .lines();
    }

    private static Stream<String> matches(String text, String regex) {
        return Pattern.compile(regex).matcher(text).results().map(MatchResult::group);
    }
}
