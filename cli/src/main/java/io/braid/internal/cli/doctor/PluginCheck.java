package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.NCCL;

import io.braid.internal.cli.doctor.system.NcclEnvironment;
import io.braid.internal.cli.doctor.system.NcclLibrary;
import io.braid.internal.cli.doctor.system.SystemFiles;
import io.braid.internal.cli.launch.InstallTree;
import io.braid.internal.cli.text.Units;
import io.braid.internal.config.Config;
import io.braid.internal.config.PluginOptions;
import io.braid.internal.config.TcpOptions;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Has the C driver load the plugin in two processes, as NCCL would, and pass a message between them. */
record PluginCheck(InstallTree tree, NcclEnvironment nccl) {
    private static final Pattern RESULT = Pattern.compile("\"abi\": ?(\\d+).*\"first_message_seconds\": ?([0-9.]+)");
    private static final String TIMEOUT_SECONDS = "30";
    private static final int MAX_OUTPUT_CHARS = 1500;

    /** Tries each ABI that one of the libraries would use, or the newest if none was found. */
    List<Finding> run(List<NcclLibrary> libraries) throws InterruptedException {
        if (!Files.isRegularFile(tree.plugin()) || !Files.isRegularFile(tree.pluginDriver())) {
            return List.of(NCCL.fail(
                    (Files.isRegularFile(tree.plugin()) ? tree.pluginDriver() : tree.plugin()) + " is missing",
                    "install Braid again, or build it on Linux"));
        }
        List<Integer> abis = libraries.stream()
                .map(NcclLibrary::abi)
                .filter(abi -> abi >= NcclLibrary.OLDEST_ABI)
                .distinct()
                .toList();
        List<Finding> findings = new ArrayList<>();
        for (int abi : abis) {
            findings.add(load(List.of("--abi", Integer.toString(abi))));
        }
        return abis.isEmpty()
                ? List.of(load(List.of()))
                : findings.stream().distinct().toList();
    }

    /**
     * Only the bundled Java can share a process with a second JVM.
     *
     * @param commandsJava the one that runs this command, which is another if the bundled one does not run here
     */
    Optional<Finding> otherJava(Config config, Path commandsJava) {
        String java =
                config.isSet(PluginOptions.JAVA_HOME) ? config.get(PluginOptions.JAVA_HOME) : commandsJava.toString();
        if (SystemFiles.path(java).map(SystemFiles::real).equals(Optional.of(SystemFiles.real(tree.runtime())))) {
            return Optional.empty();
        }
        return Optional.of(NCCL.info("the plugin runs on the Java at " + java + ", not on the bundled one\n"
                + "a library that starts Java itself, such as libhdfs, must do so before the first communicator"));
    }

    private Finding load(List<String> options) throws InterruptedException {
        ProcessBuilder builder = new ProcessBuilder(
                        tree.pluginDriver().toString(),
                        "start",
                        "--plugin",
                        tree.plugin().toString(),
                        "--timeout",
                        TIMEOUT_SECONDS)
                .redirectErrorStream(true);
        builder.command().addAll(options);
        nccl.files().keySet().forEach(name -> builder.environment().put(name, nccl.get(name)));
        // Two processes would not fit a range that is enough for one rank. The range has a check of its own.
        builder.environment().put(TcpOptions.PORT_RANGE.name(), TcpOptions.PORT_RANGE.defaultText());
        builder.environment().remove("NCCL_DEBUG");
        try {
            Process driver = builder.start();
            String output = new String(driver.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            Matcher result = RESULT.matcher(output);
            if (driver.waitFor() == 0 && result.find()) {
                return NCCL.ok("the plugin loaded with ABI v" + result.group(1) + " and passed a message between two"
                        + " processes in " + Units.time(Math.round(Double.parseDouble(result.group(2)) * 1e9)));
            }
            // Both processes say the same, each to standard error and to NCCL's logger.
            String messages = output.lines()
                    .map(line -> line.strip().replaceFirst("^WARN ", ""))
                    .distinct()
                    .collect(Collectors.joining("\n"));
            return NCCL.fail(
                    "the plugin does not work (status " + driver.exitValue() + "):\n"
                            + messages.substring(0, Math.min(messages.length(), MAX_OUTPUT_CHARS)),
                    "fix the cause named above; NCCL_DEBUG=INFO " + tree.pluginDriver() + " start --plugin "
                            + tree.plugin() + " tells more");
        } catch (IOException e) {
            return NCCL.fail(String.valueOf(e.getMessage()), "make it executable, on a file system that is not noexec");
        }
    }
}
