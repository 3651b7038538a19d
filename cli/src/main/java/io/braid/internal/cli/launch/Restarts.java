package io.braid.internal.cli.launch;

import io.braid.internal.config.GroupOptions;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Which of a node's ranks have been started again and are not in the job yet, and where they look for it. A rank shows
 * that it has joined by writing its {@code BRAID_HOSTS_FILE}.
 */
final class Restarts implements AutoCloseable {
    private static final int MAX_PAUSE_SECONDS = 30;

    private final Path folder = Files.createTempDirectory("braid-run");
    private final Map<Integer, Long> dueNs = new TreeMap<>();

    /** For each rank that has been restarted, how long its next restart waits if it fails before it has joined. */
    private final Map<Integer, Integer> pauseSeconds = new HashMap<>();

    private Set<String> hosts = Set.of();

    Restarts() throws IOException {}

    /** Whether the rank was restarted, or is about to be, and has not joined. */
    boolean isWaiting(int rank) {
        return pauseSeconds.containsKey(rank) && !Files.exists(hostsFile(rank));
    }

    /** Whether the rank has said that it waits for the job's first group. */
    boolean isForming(int rank) {
        File file = hostsFile(rank).toFile();
        return file.exists() && file.length() == 0;
    }

    boolean anyScheduled() {
        return !dueNs.isEmpty();
    }

    /** A rank that could not join is likely to fail again, and each attempt holds the job up. */
    void schedule(int rank) throws IOException {
        int pause = isWaiting(rank) ? pauseSeconds.getOrDefault(rank, 0) : 0;
        pauseSeconds.put(rank, Math.min(MAX_PAUSE_SECONDS, Math.max(1, 2 * pause)));
        dueNs.put(rank, System.nanoTime() + TimeUnit.SECONDS.toNanos(pause));
        readHosts();
        Files.deleteIfExists(hostsFile(rank));
    }

    long nextDueInNs() {
        return dueNs.values().stream()
                .mapToLong(due -> due - System.nanoTime())
                .min()
                .orElse(Long.MAX_VALUE);
    }

    List<Integer> takeDue() {
        List<Integer> due = dueNs.keySet().stream()
                .filter(rank -> dueNs.getOrDefault(rank, 0L) - System.nanoTime() <= 0)
                .toList();
        due.forEach(dueNs::remove);
        return due;
    }

    /** For a job that starts afresh. */
    void reset() throws IOException {
        for (Path file : files()) {
            Files.deleteIfExists(file);
        }
        dueNs.clear();
        pauseSeconds.clear();
    }

    /** What the rank gets on top of its own variables. */
    Map<String, String> variables(int rank) {
        Map<String, String> variables = new HashMap<>();
        variables.put(GroupOptions.HOSTS_FILE.name(), hostsFile(rank).toString());
        if (isWaiting(rank)) {
            String given = System.getenv().getOrDefault(GroupOptions.JOIN_HOSTS.name(), "");
            variables.put(GroupOptions.JOIN.name(), "on");
            variables.put(GroupOptions.JOIN_HOSTS.name(), String.join(",", hosts) + "," + given);
        }
        return variables;
    }

    @Override
    public void close() throws IOException {
        reset();
        Files.deleteIfExists(folder);
    }

    /** Hosts that have left the job stay, after the others, as their ranks may be back by now. */
    private void readHosts() throws IOException {
        Set<String> found = new LinkedHashSet<>();
        for (Path file : files()) {
            if (file.getFileName().toString().matches("[0-9]+")) {
                found.addAll(Files.readAllLines(file));
            }
        }
        found.addAll(hosts);
        hosts = found;
    }

    /** A cleaner of temporary files may have removed the folder of a job that runs for weeks. */
    private List<Path> files() throws IOException {
        try (Stream<Path> files = Files.list(Files.createDirectories(folder))) {
            return files.toList();
        }
    }

    private Path hostsFile(int rank) {
        return folder.resolve(Integer.toString(rank));
    }
}
