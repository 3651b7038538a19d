package io.braid.internal.cli.launch;

import io.braid.BraidException;
import io.braid.internal.util.Log;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Starts this node's ranks and sees them to their end. One thread decides everything, from a queue of events. */
final class Launcher {
    private static final int GRACE_SECONDS = 10;
    private static final int KILLED_BY = 128;
    private static final Map<Integer, String> SIGNAL_NAMES =
            Map.of(1, "HUP", 2, "INT", 4, "ILL", 6, "ABRT", 8, "FPE", 9, "KILL", 11, "SEGV", 13, "PIPE", 15, "TERM");

    private sealed interface Event permits Ended, Signalled {}

    private record Ended(int rank, Process process) implements Event {}

    private record Signalled(String name, int number) implements Event {
        boolean stops() {
            return !name.equals("USR1");
        }
    }

    private final List<String> command;
    private final Map<String, String> variables;
    private final boolean keepGoing;
    private final boolean prefixOutput;
    private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
    private final List<Integer> running = new ArrayList<>();
    private final List<LinePump> pumps = new ArrayList<>();

    /** @param variables what every rank gets on top of this process's environment */
    Launcher(List<String> command, Map<String, String> variables, boolean keepGoing, boolean prefixOutput) {
        this.command = command;
        this.variables = variables;
        this.keepGoing = keepGoing;
        this.prefixOutput = prefixOutput;
    }

    /** Returns the status of the first rank that failed, or 0. */
    int run(NodeOptions node, int localRanks) throws InterruptedException {
        List<Map<String, String>> ranks = node.rankVariables(localRanks, System.getenv());
        for (String name : List.of("INT", "TERM", "HUP", "USR1")) {
            Signals.handle(name, number -> onSignal(new Signalled(name, number)));
        }
        int status;
        try (Warden warden = Warden.start()) {
            int rank = node.firstRank(localRanks);
            for (Map<String, String> own : ranks) {
                start(warden, rank++, own);
            }
            status = supervise(warden);
        } catch (IOException e) {
            throw new BraidException(
                    "cannot start the ranks (" + e.getMessage() + "): check the limits that 'ulimit -a' shows", e);
        }
        for (LinePump pump : pumps) {
            pump.finish();
        }
        return status;
    }

    /** A reader that takes no more output would block this process for ever, so a stop has a limit of its own. */
    private void onSignal(Signalled signal) {
        events.add(signal);
        if (signal.stops()) {
            CompletableFuture.delayedExecutor(GRACE_SECONDS, TimeUnit.SECONDS)
                    .execute(() -> Runtime.getRuntime().halt(KILLED_BY + signal.number()));
        }
    }

    private void start(Warden warden, int rank, Map<String, String> own) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command)
                .redirectInput(rank == 0 ? Redirect.INHERIT : Redirect.from(new File("/dev/null")));
        builder.environment().putAll(variables);
        builder.environment().putAll(own);
        Process process = warden.launch(builder);
        running.add(rank);
        String prefix = "[" + rank + "] ";
        pumps.add(LinePump.start(process.getInputStream(), prefixOutput ? prefix : "", System.out));
        pumps.add(LinePump.start(process.getErrorStream(), prefix, System.err));
        // Process.onExit would wait for the pipes, and so report ranks out of order.
        Thread waiter = new Thread(() -> awaitEnd(rank, process), "braid-rank-" + rank);
        waiter.setDaemon(true);
        waiter.start();
    }

    private void awaitEnd(int rank, Process process) {
        try {
            process.waitFor();
            events.add(new Ended(rank, process));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private int supervise(Warden warden) throws InterruptedException {
        int status = 0;
        long stopAtNs = 0;
        while (!running.isEmpty()) {
            Event event = status == 0 || keepGoing
                    ? events.take()
                    : events.poll(stopAtNs - System.nanoTime(), TimeUnit.NANOSECONDS);
            if (event instanceof Ended ended) {
                int rankStatus = settle(warden, ended);
                if (status == 0 && rankStatus != 0) {
                    status = rankStatus;
                    stopAtNs = System.nanoTime() + TimeUnit.SECONDS.toNanos(GRACE_SECONDS);
                }
            } else if (event instanceof Signalled signal) {
                if (signal.stops()) {
                    warden.stop(signal.name());
                    return status != 0 ? status : KILLED_BY + signal.number();
                }
                warden.signal(signal.name());
            } else {
                Log.warn("stopping rank" + (running.size() == 1 ? " " : "s ")
                        + running.stream().map(String::valueOf).collect(Collectors.joining(", ")) + ", still running "
                        + GRACE_SECONDS + " s after the first failure; --keep-going would let them run");
                warden.stop("TERM");
                break;
            }
        }
        return status;
    }

    private int settle(Warden warden, Ended ended) {
        running.remove(Integer.valueOf(ended.rank()));
        warden.release(ended.process());
        int status = ended.process().exitValue();
        if (status != 0) {
            String signal = SIGNAL_NAMES.get(status - KILLED_BY);
            Log.warn("rank " + ended.rank() + " ended with status " + status
                    + (signal == null ? "" : " (SIG" + signal + ")"));
        }
        return status;
    }
}
