package io.braid.spark;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What Braid holds in this process. Its sockets are told from Spark's by their ports. */
record ResourceSnapshot(long pid, List<String> threads, int socketCount) implements Serializable {
    private static final int FIRST_PORT = 21_400;
    private static final int LAST_PORT = 21_499;
    static final String PORT_RANGE = FIRST_PORT + "-" + LAST_PORT;

    static ResourceSnapshot take() throws IOException {
        List<String> threads = Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .filter(name -> name.startsWith("braid"))
                .toList();
        Set<String> sockets = socketsInRange();
        sockets.retainAll(descriptors());
        return new ResourceSnapshot(ProcessHandle.current().pid(), threads, sockets.size());
    }

    /** Gives threads that were told to stop a few seconds to do so. */
    static ResourceSnapshot takeOnceEmpty() throws IOException, InterruptedException {
        for (int attempt = 0; attempt < 100 && !take().isEmpty(); attempt++) {
            Thread.sleep(100);
        }
        return take();
    }

    boolean isEmpty() {
        return threads.isEmpty() && socketCount == 0;
    }

    private static Set<String> socketsInRange() throws IOException {
        Set<String> sockets = new HashSet<>();
        for (Path table : List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"))) {
            List<String> rows = Files.exists(table) ? Files.readAllLines(table) : List.of();
            rows.stream()
                    .skip(1)
                    .map(row -> row.strip().split("\\s+"))
                    .filter(fields -> isInRange(fields[1]) || isInRange(fields[2]))
                    .forEach(fields -> sockets.add("socket:[" + fields[9] + "]"));
        }
        return sockets;
    }

    private static boolean isInRange(String endpoint) {
        int port = Integer.parseInt(endpoint.substring(endpoint.indexOf(':') + 1), 16);
        return port >= FIRST_PORT && port <= LAST_PORT;
    }

    private static List<String> descriptors() throws IOException {
        List<String> targets = new ArrayList<>();
        try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(Path.of("/proc/self/fd"))) {
            for (Path descriptor : descriptors) {
                try {
                    targets.add(Files.readSymbolicLink(descriptor).toString());
                } catch (NoSuchFileException e) {
                    // It was closed meanwhile.
                }
            }
        }
        return targets;
    }
}
