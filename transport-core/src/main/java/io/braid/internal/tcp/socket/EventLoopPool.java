package io.braid.internal.tcp.socket;

import io.braid.internal.config.Config;
import io.braid.internal.config.OptionTypes;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.os.Cpus;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The event loops for bulk data. Those that the user has asked for start with the first stream that needs one.
 * Otherwise there is one, and another starts only when the present ones are saturated. Thread-safe.
 */
public final class EventLoopPool {
    /** One core for the polling caller, and one for the rest of the program. */
    private static final int RESERVED_CORES = 2;

    private static final int MAX_AUTO_THREADS = 12;
    private static final int UNPINNED = -1;

    /** One loop of the pool. */
    public static final class Worker {
        private final EventLoop loop;
        private final int cpu;
        private final boolean sends;
        private final boolean receives;
        private final AtomicInteger streamCount = new AtomicInteger();

        private Worker(EventLoop loop, int cpu, boolean sends, boolean receives) {
            this.loop = loop;
            this.cpu = cpu;
            this.sends = sends;
            this.receives = receives;
        }

        public EventLoop loop() {
            return loop;
        }

        /** For its own thread. A pinned loop keeps the streams that it was given. */
        public boolean isSaturated() {
            return loop.isSaturated() && cpu == UNPINNED && streamCount.get() > 1;
        }

        public void release() {
            streamCount.decrementAndGet();
        }
    }

    private final SocketProvider sockets;
    private final EventLoop.Spin spin;
    private final List<Integer> sendCpus;
    private final List<Integer> receiveCpus;
    private final boolean placeFlows;
    private final int unpinnedCount;
    private final List<Worker> workers = new ArrayList<>();
    private final boolean startsOnDemand;
    private boolean mayGrow = true;
    private int cpuCount = 1;

    public EventLoopPool(Config config, SocketProvider sockets) {
        this.sockets = sockets;
        spin = new EventLoop.Spin(config.get(TcpOptions.SPIN).toNanos(), !config.isSet(TcpOptions.SPIN));
        placeFlows = config.get(TcpOptions.FLOW_PLACEMENT);
        TcpOptions.Progress progress = config.get(TcpOptions.PROGRESS);
        boolean none = progress == TcpOptions.Progress.CALLER;
        sendCpus = none ? List.of() : config.get(TcpOptions.SEND_CPUS);
        receiveCpus = none ? List.of() : config.get(TcpOptions.RECEIVE_CPUS);
        int threads = config.get(TcpOptions.THREADS);
        startsOnDemand = threads == OptionTypes.AUTO;
        if (startsOnDemand) {
            int spare = Math.min(Cpus.perRank(config) - RESERVED_CORES, MAX_AUTO_THREADS);
            boolean needed = progress == TcpOptions.Progress.THREADS || !sendCpus.isEmpty() || !receiveCpus.isEmpty();
            // A single loop would do no more than the caller does, and add a hand-over.
            threads = spare >= 2 ? spare : needed ? 1 : 0;
        }
        unpinnedCount = none || (!sendCpus.isEmpty() && !receiveCpus.isEmpty()) ? 0 : threads;
    }

    public int size() {
        return unpinnedCount + sendCpus.size() + receiveCpus.size();
    }

    /** The least loaded loop, and among those the nearest to the socket's receive queue; null if there is none. */
    public synchronized @Nullable Worker acquire(TcpSocket socket, boolean sending) {
        if (workers.isEmpty() && size() > 0) {
            start();
        }
        Worker best = leastLoaded(socket, sending);
        if (best != null) {
            best.streamCount.incrementAndGet();
        }
        return best;
    }

    /**
     * For a saturated loop, on its thread: the loop that one of its streams should move to, or the same. The present
     * loops are evened out before another starts.
     */
    public synchronized Worker rebalance(Worker present, TcpSocket socket, boolean sending) {
        Worker target = Objects.requireNonNull(leastLoaded(socket, sending));
        if (!gainsByMove(present, target)) {
            present.loop.forgetLoad();
            if (!mayGrow || workers.size() == size() || !tryAdd(UNPINNED, present.sends, present.receives)) {
                return present;
            }
            target = workers.get(workers.size() - 1);
        }
        present.release();
        target.streamCount.incrementAndGet();
        if (!gainsByMove(present, target)) {
            present.loop.forgetLoad();
        }
        return target;
    }

    private static boolean gainsByMove(Worker from, Worker to) {
        return from.streamCount.get() - to.streamCount.get() >= 2;
    }

    /** Ends the threads, once they have run their tasks. */
    public void stop(Deadline deadline) {
        List<Worker> started;
        synchronized (this) {
            mayGrow = false;
            started = List.copyOf(workers);
        }
        for (Worker worker : started) {
            worker.loop.stop();
        }
        for (Worker worker : started) {
            worker.loop.join(deadline);
        }
    }

    private @Nullable Worker leastLoaded(TcpSocket socket, boolean sending) {
        int queueCpu = placeFlows && !sending ? socket.incomingCpu() : TcpSocket.UNKNOWN;
        Worker best = null;
        long bestCost = Long.MAX_VALUE;
        for (int index = 0; index < workers.size(); index++) {
            Worker worker = workers.get(index);
            // Unpinned loops stand for equal shares of the CPUs, so that streams of one queue tend to share a loop.
            int cpu = worker.cpu != UNPINNED ? worker.cpu : index * cpuCount / workers.size();
            long cost = ((long) worker.streamCount.get() << 32) + (queueCpu < 0 ? 0 : Math.abs(cpu - queueCpu));
            if ((sending ? worker.sends : worker.receives) && cost < bestCost) {
                best = worker;
                bestCost = cost;
            }
        }
        return best;
    }

    private void start() {
        cpuCount = Cpus.online();
        for (int cpu : sendCpus) {
            tryAdd(cpu, true, false);
        }
        for (int cpu : receiveCpus) {
            tryAdd(cpu, false, true);
        }
        for (int i = 0; i < (startsOnDemand ? Math.min(1, unpinnedCount) : unpinnedCount); i++) {
            tryAdd(UNPINNED, sendCpus.isEmpty(), receiveCpus.isEmpty());
        }
    }

    private boolean tryAdd(int cpu, boolean sends, boolean receives) {
        try {
            EventLoop loop = new EventLoop("braid-io-" + workers.size(), sockets, spin);
            if (cpu != UNPINNED) {
                loop.execute(() -> pin(cpu, sends ? TcpOptions.SEND_CPUS.name() : TcpOptions.RECEIVE_CPUS.name()));
            }
            loop.start();
            workers.add(new Worker(loop, cpu, sends, receives));
            return true;
        } catch (IOException | OutOfMemoryError e) {
            // The JVM reports a thread that the system refuses as a lack of memory.
            mayGrow = false;
            Log.once(Level.WARNING, "only " + workers.size() + " event loops could start: " + e.getMessage());
            return false;
        }
    }

    private static void pin(int cpu, String setting) {
        if (!Cpus.pinTo(cpu)) {
            Log.warn("an event loop cannot be pinned to CPU " + cpu + " and runs anywhere: give " + setting
                    + " CPUs that this process may use, on Linux");
        }
    }
}
