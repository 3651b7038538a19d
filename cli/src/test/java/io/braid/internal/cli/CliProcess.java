package io.braid.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.Strictness;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;

/** A real process on loopback, with none of the developer's own settings. */
final class CliProcess implements AutoCloseable {
    static final Path HOME = Path.of(System.getProperty("braid.home"));
    static final String BRAID = HOME.resolve("bin/braid").toString();
    static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin/java").toString();

    final Process process;
    private final Path out = Files.createTempFile("braid-test", ".out");
    private final Path err = Files.createTempFile("braid-test", ".err");

    record Result(int status, String out, String err) {
        Result assertStatus(int expected) {
            assertThat(status).as("%s%s", out, err).isEqualTo(expected);
            return this;
        }

        JsonObject json() {
            return new GsonBuilder().setStrictness(Strictness.STRICT).create().fromJson(out, JsonObject.class);
        }
    }

    CliProcess(Map<String, String> variables, List<String> words) throws IOException {
        ProcessBuilder builder =
                new ProcessBuilder(words).redirectOutput(out.toFile()).redirectError(err.toFile());
        builder.environment().keySet().removeIf(name -> name.matches("(BRAID|NCCL|UCX)_.*|LD_LIBRARY_PATH|CLASSPATH"));
        builder.environment().putAll(Map.of("NCCL_SOCKET_IFNAME", "lo", "UCX_NET_DEVICES", "lo"));
        builder.environment().putAll(variables);
        process = builder.start();
        process.getOutputStream().close();
    }

    static CliProcess start(Map<String, String> variables, String... arguments) throws IOException {
        List<String> words = new ArrayList<>(List.of(BRAID));
        words.addAll(List.of(arguments));
        return new CliProcess(variables, words);
    }

    /** The plugin's driver, on the plugin of the same tree. */
    static CliProcess driver(Map<String, String> variables, String... arguments) throws IOException {
        List<String> words = new ArrayList<>(List.of(HOME + "/libexec/braid-plugin-driver"));
        words.addAll(List.of(arguments));
        words.addAll(List.of("--plugin", HOME + "/lib/libnccl-net-braid.so"));
        return new CliProcess(variables, words);
    }

    static Result braid(String... arguments) throws Exception {
        return braid(Map.of(), arguments);
    }

    static Result braid(Map<String, String> variables, String... arguments) throws Exception {
        return start(variables, arguments).finish();
    }

    /** The script finds the command in $braid. */
    static Result shell(String script) throws Exception {
        return new CliProcess(Map.of("braid", BRAID), List.of("/bin/sh", "-c", script)).finish();
    }

    static void await(String what, Callable<Boolean> condition) throws Exception {
        long endNs = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
        while (!condition.call()) {
            assertThat(System.nanoTime() - endNs).as("waiting for %s", what).isNegative();
            Thread.sleep(50);
        }
    }

    static List<JsonObject> objects(JsonObject parent, String name) {
        JsonArray array = parent.getAsJsonArray(name);
        return array.asList().stream().map(JsonElement::getAsJsonObject).toList();
    }

    String out() throws IOException {
        return new String(Files.readAllBytes(out), StandardCharsets.UTF_8);
    }

    String err() throws IOException {
        return new String(Files.readAllBytes(err), StandardCharsets.UTF_8);
    }

    Result finish() throws Exception {
        try (CliProcess self = this) {
            boolean ended = process.waitFor(150, TimeUnit.SECONDS);
            String errors = err();
            assertThat(ended).as("still running after: %s%s", out(), errors).isTrue();
            return new Result(process.exitValue(), out(), errors);
        }
    }

    @Override
    public void close() throws IOException {
        process.destroyForcibly();
        Files.deleteIfExists(out);
        Files.deleteIfExists(err);
    }
}
