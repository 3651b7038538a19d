package io.braid.internal.cli.launch;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.rendezvous.Job;
import io.braid.internal.rendezvous.Rendezvous;
import io.braid.internal.util.Log;
import io.braid.internal.util.Threads;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Lets the launchers of a job tell each other whether their nodes still have ranks in it. A job starts afresh only on
 * the word of all of them, as a node that cannot be reached may be running it.
 */
final class NodePoll implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofMillis(300);
    private static final Duration LAST_ROUND = Duration.ofSeconds(2);

    /** What a node has. */
    enum NodeState {
        /** A rank that is in the job. */
        RUNNING,
        /** Only ranks that wait for the first group. */
        FORMING,
        /** A rank that waits to join, and none in the job. A first group would wait for that rank in vain. */
        WAITING,
        SUCCEEDED,
        /** No rank, and no restart left. */
        FAILED;

        /** What the job as a whole has. */
        static NodeState of(List<NodeState> nodes) {
            return List.of(SUCCEEDED, RUNNING, FAILED, WAITING).stream()
                    .filter(nodes::contains)
                    .findFirst()
                    .orElse(FORMING);
        }
    }

    private final Config config;
    private final Consumer<NodeState> onResult;
    private final CompletableFuture<Void> endTold = new CompletableFuture<>();
    private final Thread thread = Threads.daemon("braid-node-poll", this::run);
    private volatile NodeState own = NodeState.RUNNING;
    private volatile boolean connected;

    /**
     * @param config of a job with one rank for each node
     * @param onResult takes the job's state unless that is RUNNING, and returns once this node has acted on it
     * @throws UsageException if the launchers may not meet, as for lack of a secret
     */
    NodePoll(Config config, Consumer<NodeState> onResult) {
        Job.require(config).checkRendezvous();
        this.config = config;
        this.onResult = onResult;
    }

    void start() {
        thread.start();
    }

    void report(NodeState state) {
        own = state;
    }

    /** Gives the others a moment to hear how this node has ended. */
    @Override
    public void close() {
        if (connected && isEnd(own)) {
            endTold.completeOnTimeout(null, LAST_ROUND.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
        }
        thread.interrupt();
    }

    private void run() {
        boolean everConnected = false;
        try {
            while (true) {
                try (Rendezvous nodes = Rendezvous.join(config)) {
                    everConnected = true;
                    connected = true;
                    poll(nodes);
                } catch (BraidException e) {
                    if (!everConnected && !Thread.currentThread().isInterrupted()) {
                        Log.once(
                                Level.WARNING,
                                "the nodes' launchers cannot reach each other, so the job will not start afresh if all"
                                        + " ranks fail: " + e.getMessage());
                    }
                }
                connected = false;
                Thread.sleep(INTERVAL.toMillis());
            }
        } catch (InterruptedException closed) {
            Thread.currentThread().interrupt();
        }
    }

    private void poll(Rendezvous nodes) throws InterruptedException {
        while (true) {
            NodeState told = own;
            NodeState job = NodeState.of(nodes.allGather(told.name()).stream()
                    .map(NodeState::valueOf)
                    .toList());
            if (isEnd(told)) {
                endTold.complete(null);
            } else if (job != NodeState.RUNNING) {
                onResult.accept(job);
            }
            Thread.sleep(INTERVAL.toMillis());
        }
    }

    private static boolean isEnd(NodeState state) {
        return state == NodeState.SUCCEEDED || state == NodeState.FAILED;
    }
}
