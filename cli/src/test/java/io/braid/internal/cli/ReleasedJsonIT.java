package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.braid;
import static io.braid.internal.cli.CliProcess.objects;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import io.braid.Link;
import io.braid.Listener;
import io.braid.Settings;
import io.braid.Transport;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The keys and types of every JSON output, and the words that programs compare its values with. */
class ReleasedJsonIT {
    private static final Set<String> KEYS_WITH_FIXED_WORDS =
            Set.of("direction", "backend", "operation", "type", "redop", "level", "outcome");

    private final Set<String> shape = new HashSet<>();

    @Test
    void shouldKeepTheJsonOfPerfAndAllreduce() throws Exception {
        add("perf ", json("perf -g 2 -e 8 -n 1 -w 0 -d all -o all --json"));
        add("allreduce ", json("allreduce -g 2 -e 8 -n 1 -w 0 -c 0 --json"));

        Released.assertKept("json-perf", shape);
    }

    @Test
    void shouldKeepTheJsonOfDoctor() throws Exception {
        String job = "\"$braid\" run -n 2 --no-prefix \"$braid\" doctor --json";
        add("", CliProcess.shell("BRAID_STREEMS=4 " + job).assertStatus(0).json());
        JsonObject failing = braid(Map.of("BRAID_STREAMS", "many"), "doctor", "--json")
                .assertStatus(1)
                .json();
        add("", failing);
        objects(failing, "findings").forEach(finding -> shape.add(".findings[].area = " + finding.get("area")));

        Released.assertKept("json-doctor", shape);
    }

    @Test
    void shouldKeepTheJsonOfStat(@TempDir Path folder) throws Exception {
        Map<String, String> variables = Map.of("BRAID_STATS_DIR", folder.toString());
        try (Transport transport =
                        Transport.open(Settings.fromEnvironment().with("BRAID_STATS_DIR", folder.toString()));
                Listener listener = transport.listen();
                Link idleOut = transport.connect(listener.address());
                Link idleIn = listener.accept(Duration.ofMinutes(1));
                Link out = transport.connect(listener.address());
                Link in = listener.accept(Duration.ofMinutes(1))) {
            in.receive(ByteBuffer.allocateDirect(1 << 20));

            CliProcess.await("a symptom at both ends of a link", () -> {
                JsonObject view =
                        braid(variables, "stat", "--json").assertStatus(0).json();
                shape.clear();
                add("", view);
                objects(view, "processes").stream()
                        .flatMap(process -> objects(process, "links").stream())
                        .forEach(link -> shape.add(".processes[].links[].waiting_for = " + link.get("waiting_for")));
                return view.toString().contains("LATE PEER") && view.toString().contains("LATE HERE");
            });
        }

        Released.assertKept("json-stat", shape);
    }

    private static JsonObject json(String arguments) throws Exception {
        return braid(arguments.split(" ")).assertStatus(0).json();
    }

    private void add(String path, JsonElement value) {
        if (value.isJsonObject()) {
            value.getAsJsonObject().asMap().forEach((key, member) -> add(path + "." + key, member));
        } else if (value.isJsonArray()) {
            value.getAsJsonArray().forEach(item -> add(path + "[]", item));
        } else if (value.isJsonNull()) {
            shape.add(path + " null");
        } else {
            shape.add(path + " " + type(value.getAsJsonPrimitive()));
            if (KEYS_WITH_FIXED_WORDS.contains(path.substring(path.lastIndexOf('.') + 1))) {
                shape.add(path + " = " + value);
            }
        }
    }

    private static String type(JsonPrimitive value) {
        if (value.isNumber()) {
            return value.toString().matches("-?\\d+") ? "integer" : "number";
        }
        return value.isBoolean() ? "boolean" : "string";
    }
}
