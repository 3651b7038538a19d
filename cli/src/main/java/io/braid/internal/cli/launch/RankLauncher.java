package io.braid.internal.cli.launch;

import io.braid.BraidException;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.util.Log;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Starts this node's ranks and supervises them. One thread decides everything, from a queue of events. */
final class RankLauncher {
    private static final int GRACE_SECONDS = 10;
    private static final int KILLED_BY = 128;
    private static final Map<Integer, String> SIGNAL_NAMES =
            Map.of(1, "HUP", 2, "INT", 4, "ILL", 6, "ABRT", 8, "FPE", 9, "KILL", 11, "SEGV", 13, "PIPE", 15, "TERM");

    private sealed interface Event permits RankExited, Signalled {}

    private record RankExited(int rank, Map<String, String> variables, Process process) implements Event {}

    private record Signalled(String name, int number) implements Event {
        boolean stops() {
            return !name.equals("USR1");
        }
    }

    private final List<String> command;
    private final Map<String, String> variables;
    private final SupervisionOptions options;
    private final boolean prefixOutput;
    private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
    private final List<Integer> running = new ArrayList<>();
    private final List<OutputForwarder> forwarders = new ArrayList<>();

    /** @param variables what every rank gets on top of this process's environment */
    RankLauncher(
            List<String> command, Map<String, String> variables, SupervisionOptions options, boolean prefixOutput) {
        this.command = command;
        this.variables = variables;
        this.options = options;
        this.prefixOutput = prefixOutput;
    }

    /** Returns the status of the first rank that failed and was not restarted, or 0. */
    int run(NodeOptions node, int localRanks) throws InterruptedException {
        List<Map<String, String>> ranks = node.rankVariables(localRanks, System.getenv());
        for (String name : List.of("INT", "TERM", "HUP", "USR1")) {
            SignalHandlers.handle(name, number -> onSignal(new Signalled(name, number)));
        }
        int status;
        try (ProcessReaper reaper = ProcessReaper.start(options.gracePeriod)) {
            int rank = node.firstRank(localRanks);
            for (Map<String, String> own : ranks) {
                start(reaper, rank++, own);
            }
            status = supervise(reaper, node.nodes() > 1);
        } catch (IOException e) {
            throw new BraidException(
                    "cannot start the ranks (" + e.getMessage() + "): check the limits that 'ulimit -a' shows", e);
        }
        for (OutputForwarder forwarder : forwarders) {
            forwarder.finish();
        }
        return status;
    }

    /** A reader that takes no more output would block this process for ever, so a stop has a limit of its own. */
    private void onSignal(Signalled signal) {
        events.add(signal);
        if (signal.stops()) {
            // The reaper counts its sleeps, and so runs a little late.
            long graceMs = options.gracePeriod.toMillis();
            CompletableFuture.delayedExecutor(graceMs + graceMs / 10 + 4500, TimeUnit.MILLISECONDS)
                    .execute(() -> Runtime.getRuntime().halt(KILLED_BY + signal.number()));
        }
    }

    private void start(ProcessReaper reaper, int rank, Map<String, String> own) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command)
                .redirectInput(rank == 0 ? Redirect.INHERIT : Redirect.from(new File("/dev/null")));
        restoreCallersVariables(builder.environment());
        builder.environment().putAll(variables);
        builder.environment().putAll(own);
        Process process = reaper.launch(builder);
        running.add(rank);
        String prefix = "[" + rank + "] ";
        forwarders.add(OutputForwarder.start(process.getInputStream(), prefixOutput ? prefix : "", System.out));
        forwarders.add(OutputForwarder.start(process.getErrorStream(), prefix, System.err));
        // Process.onExit would wait for the pipes, and so report ranks out of order.
        Thread waiter = new Thread(() -> awaitExit(new RankExited(rank, own, process)), "braid-rank-" + rank);
        waiter.setDaemon(true);
        waiter.start();
    }

    /** Undoes what bin/braid has set for this JVM alone. */
    private static void restoreCallersVariables(Map<String, String> environment) {
        for (String name :
                List.of("LC_ALL", "MALLOC_ARENA_MAX", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS")) {
            String callers = environment.remove("_braid_caller_" + name);
            if (callers != null) {
                environment.compute(name, (key, ours) -> callers.isEmpty() ? null : callers);
            }
        }
    }

    private void awaitExit(RankExited rank) {
        try {
            rank.process().waitFor();
            events.add(rank);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private int supervise(ProcessReaper reaper, boolean hasOtherNodes) throws InterruptedException, IOException {
        int restarts = 0;
        boolean anySucceeded = false;
        int status = 0;
        long stopAtNs = 0;
        while (!running.isEmpty()) {
            Event event = status == 0 || options.survivorsGoOn()
                    ? events.take()
                    : events.poll(stopAtNs - System.nanoTime(), TimeUnit.NANOSECONDS);
            if (event instanceof RankExited exited) {
                int rankStatus = onRankExit(reaper, exited);
                anySucceeded |= rankStatus == 0;
                // Once a rank has finished, or none is left, there is no job to join.
                if (!anySucceeded && restarts < options.maxRestarts && (hasOtherNodes || !running.isEmpty())) {
                    Log.warn("starting rank " + exited.rank() + " again, restart " + ++restarts + " of "
                            + options.maxRestarts);
                    Map<String, String> own = new HashMap<>(exited.variables());
                    own.put(GroupOptions.JOIN.name(), "on");
                    start(reaper, exited.rank(), own);
                } else if (status == 0 && rankStatus != 0) {
                    status = rankStatus;
                    stopAtNs = System.nanoTime() + TimeUnit.SECONDS.toNanos(GRACE_SECONDS);
                }
            } else if (event instanceof Signalled signal) {
                if (signal.stops()) {
                    reaper.stop(signal.name());
                    return status != 0 ? status : KILLED_BY + signal.number();
                }
                reaper.signal(signal.name());
            } else {
                Log.warn("stopping rank" + (running.size() == 1 ? " " : "s ")
                        + running.stream().map(String::valueOf).collect(Collectors.joining(", ")) + ", still running "
                        + GRACE_SECONDS + " s after the first failure; --keep-going would let them run");
                reaper.stop("TERM");
                break;
            }
        }
        return options.allowFailures && anySucceeded ? 0 : status;
    }

    private int onRankExit(ProcessReaper reaper, RankExited exited) {
        running.remove(Integer.valueOf(exited.rank()));
        reaper.release(exited.process());
        int status = exited.process().exitValue();
        if (status != 0) {
            String signal = SIGNAL_NAMES.get(status - KILLED_BY);
            Log.warn("rank " + exited.rank() + " ended with status " + status
                    + (signal == null ? "" : " (SIG" + signal + ")"));
        }
        return status;
    }
}
