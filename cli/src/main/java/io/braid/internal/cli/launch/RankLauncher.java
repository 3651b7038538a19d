package io.braid.internal.cli.launch;

import io.braid.BraidException;
import io.braid.internal.cli.launch.NodePoll.NodeState;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.rendezvous.RankRanges;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.Threads;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Starts this node's ranks and supervises them. One thread decides everything, from a queue of events. */
final class RankLauncher {
    private static final int GRACE_SECONDS = 10;

    /** For a restarted rank that is ending together with the job. */
    private static final Duration LAST_CHANCE = Duration.ofSeconds(1);

    private static final long POLL_NS = 200_000_000;
    private static final int KILLED_BY = 128;
    private static final Map<Integer, String> SIGNAL_NAMES =
            Map.of(1, "HUP", 2, "INT", 4, "ILL", 6, "ABRT", 8, "FPE", 9, "KILL", 11, "SEGV", 13, "PIPE", 15, "TERM");

    private sealed interface Event permits RankExited, Signalled, Polled {}

    private record RankExited(int rank, Process process) implements Event {}

    private record Polled(NodeState job, CompletableFuture<Void> handled) implements Event {}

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
    private final Map<Integer, Process> running = new TreeMap<>();
    private final Map<Integer, Map<String, String>> rankVariables = new TreeMap<>();
    private final List<OutputForwarder> forwarders = new ArrayList<>();

    /** Null without {@code --max-restarts}. */
    private @Nullable Restarts restarts;

    private int restartCount;
    private boolean anySucceeded;
    private boolean jobSucceeded;
    private int status;
    private int latestFailure;

    /** When the ranks that still run are stopped. */
    private Deadline stopAt = Deadline.NEVER;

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
        for (Map<String, String> own : node.rankVariables(localRanks, System.getenv())) {
            rankVariables.put(node.firstRank(localRanks) + rankVariables.size(), own);
        }
        for (String name : List.of("INT", "TERM", "HUP", "USR1")) {
            SignalHandlers.handle(name, number -> onSignal(new Signalled(name, number)));
        }
        // Ranks that join another launcher's job cannot start it afresh, and cannot tell when it has ended.
        boolean ownJob = !Config.of(System.getenv()).get(GroupOptions.JOIN);
        boolean polls = ownJob && options.maxRestarts > 0 && node.nodes() > 1;
        try (Restarts opened = options.maxRestarts > 0 ? new Restarts() : null;
                NodePoll poll = polls ? new NodePoll(node.amongLaunchers(System.getenv()), this::onPolled) : null;
                ProcessReaper reaper = ProcessReaper.start(options.gracePeriod)) {
            restarts = opened;
            startAll(reaper);
            if (poll != null) {
                poll.start();
            }
            supervise(reaper, poll, ownJob && node.nodes() == 1);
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

    private void onPolled(NodeState job) {
        Polled event = new Polled(job, new CompletableFuture<>());
        events.add(event);
        event.handled().join();
    }

    private void startAll(ProcessReaper reaper) throws IOException {
        for (int rank : rankVariables.keySet()) {
            start(reaper, rank);
        }
    }

    private void start(ProcessReaper reaper, int rank) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command)
                .redirectInput(rank == 0 ? Redirect.INHERIT : Redirect.from(new File("/dev/null")));
        restoreCallersVariables(builder.environment());
        builder.environment().putAll(variables);
        builder.environment().putAll(rankVariables.getOrDefault(rank, Map.of()));
        if (restarts != null) {
            builder.environment().putAll(restarts.variables(rank));
        }
        Process process = reaper.launch(builder);
        running.put(rank, process);
        String prefix = "[" + rank + "] ";
        forwarders.add(OutputForwarder.start(process.getInputStream(), prefixOutput ? prefix : "", System.out));
        forwarders.add(OutputForwarder.start(process.getErrorStream(), prefix, System.err));
        // Process.onExit would wait for the pipes, and so report ranks out of order.
        Threads.daemon("braid-rank-" + rank, () -> awaitExit(new RankExited(rank, process)))
                .start();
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

    /** @param wholeJob whether this node's ranks are all that there are */
    private void supervise(ProcessReaper reaper, @Nullable NodePoll poll, boolean wholeJob)
            throws InterruptedException, IOException {
        for (NodeState node = nodeState(); !running.isEmpty() || node == NodeState.WAITING; ) {
            long waitNs = Math.min(stopAt.remainingNs(), restarts == null ? Long.MAX_VALUE : restarts.nextDueInNs());
            // No event says that a rank has written its hosts file.
            Event event = events.poll(restarts == null ? waitNs : Math.min(waitNs, POLL_NS), TimeUnit.NANOSECONDS);
            if (event instanceof RankExited exited) {
                onRankExit(reaper, exited);
            } else if (event instanceof Polled polled) {
                onJobState(reaper, polled.job());
            } else if (event instanceof Signalled signal) {
                if (signal.stops()) {
                    reaper.stop(signal.name());
                    status = status != 0 ? status : KILLED_BY + signal.number();
                    return;
                }
                reaper.signal(signal.name());
            } else if (stopAt.passed()) {
                stopTheRest(reaper);
                break;
            }
            if (wholeJob || jobSucceeded) {
                onJobState(reaper, jobSucceeded ? NodeState.SUCCEEDED : nodeState());
            }
            for (int rank : restarts == null ? List.<Integer>of() : restarts.takeDue()) {
                start(reaper, rank);
            }
            node = nodeState();
            if (poll != null) {
                poll.report(node == NodeState.WAITING && jobSucceeded ? NodeState.SUCCEEDED : node);
            }
            if (event instanceof Polled polled) {
                polled.handled().complete(null);
            }
        }
        status = options.allowFailures && anySucceeded ? 0 : status;
    }

    private NodeState nodeState() {
        Restarts known = restarts;
        Set<Integer> ranks = running.keySet();
        if (ranks.stream().anyMatch(rank -> known == null || !(known.isWaiting(rank) || known.isForming(rank)))) {
            return NodeState.RUNNING;
        }
        if (known != null && (known.anyScheduled() || ranks.stream().anyMatch(known::isWaiting))) {
            return NodeState.WAITING;
        }
        if (!ranks.isEmpty()) {
            return NodeState.FORMING;
        }
        return jobSucceeded ? NodeState.SUCCEEDED : NodeState.FAILED;
    }

    /** Decides about the ranks that wait, once this node has no other. */
    private void onJobState(ProcessReaper reaper, NodeState job) throws InterruptedException, IOException {
        jobSucceeded |= job == NodeState.SUCCEEDED;
        NodeState node = nodeState();
        boolean affected = node == NodeState.WAITING || (node == NodeState.FORMING && job == NodeState.WAITING);
        if (job == NodeState.RUNNING || job == NodeState.FORMING || !affected) {
            return;
        }
        if (job != NodeState.WAITING) {
            status = status != 0 || jobSucceeded ? status : latestFailure;
            stopAt = stopAt.atMost(LAST_CHANCE);
            return;
        }
        Log.warn("no rank is left to join, so the job starts afresh");
        for (Process waiting : running.values()) {
            reaper.release(waiting);
            waiting.destroyForcibly().waitFor();
        }
        running.clear();
        Objects.requireNonNull(restarts).reset();
        status = 0;
        startAll(reaper);
    }

    private void stopTheRest(ProcessReaper reaper) {
        if (!running.isEmpty()) {
            Log.warn("stopping " + RankRanges.describe(List.copyOf(running.keySet()))
                    + (options.survivorsGoOn()
                            ? ", as there is no job left to join"
                            : ", still running " + GRACE_SECONDS + " s after the first failure; --keep-going would let"
                                    + " them run"));
        }
        reaper.stop("TERM");
    }

    private void onRankExit(ProcessReaper reaper, RankExited exited) throws IOException {
        if (!running.remove(exited.rank(), exited.process())) {
            return;
        }
        reaper.release(exited.process());
        int rankStatus = exited.process().exitValue();
        if (rankStatus == 0) {
            anySucceeded = true;
            jobSucceeded = true;
            return;
        }
        String signal = SIGNAL_NAMES.get(rankStatus - KILLED_BY);
        Log.warn("rank " + exited.rank() + " ended with status " + rankStatus
                + (signal == null ? "" : " (SIG" + signal + ")"));
        latestFailure = rankStatus;
        if (restarts != null && !jobSucceeded && restartCount < options.maxRestarts) {
            Log.warn("starting rank " + exited.rank() + " again, restart " + ++restartCount + " of "
                    + options.maxRestarts);
            restarts.schedule(exited.rank());
        } else if (status == 0) {
            status = rankStatus;
            stopAt = options.survivorsGoOn() ? stopAt : Deadline.after(Duration.ofSeconds(GRACE_SECONDS));
        }
    }
}
