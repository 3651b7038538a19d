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
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The event loops for bulk data. They all start with the first stream that needs one, and their number never depends
 * on that of the links. For the main loop's thread only.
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

        /** For any thread. */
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
        if (threads == OptionTypes.AUTO) {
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
    @Nullable
    public Worker acquire(TcpSocket socket, boolean sending) {
        if (workers.isEmpty() && size() > 0) {
            start();
        }
        int queueCpu = placeFlows && !sending ? socket.incomingCpu() : TcpSocket.UNKNOWN;
        int best = -1;
        long bestCost = Long.MAX_VALUE;
        for (int index = 0; index < workers.size(); index++) {
            Worker worker = workers.get(index);
            // Unpinned loops stand for equal shares of the CPUs, so that streams of one queue tend to share a loop.
            int cpu = worker.cpu != UNPINNED ? worker.cpu : index * cpuCount / workers.size();
            // Receiving copies and sending need not, so sending streams crowd a third of the loops first.
            boolean isOtherSide = worker.cpu == UNPINNED && sending != (index % 3 == 0);
            long load = (sending ? 1L : 2L) * worker.streamCount.get() + (isOtherSide ? 3 : 0);
            long cost = (load << 32) + (queueCpu < 0 ? 0 : Math.abs(cpu - queueCpu));
            if ((sending ? worker.sends : worker.receives) && cost < bestCost) {
                best = index;
                bestCost = cost;
            }
        }
        if (best < 0) {
            return null;
        }
        workers.get(best).streamCount.incrementAndGet();
        return workers.get(best);
    }

    /** Ends the threads, once they have run their tasks. */
    public void stop(Deadline deadline) {
        for (Worker worker : workers) {
            worker.loop.stop();
        }
        for (Worker worker : workers) {
            worker.loop.join(deadline);
        }
    }

    private void start() {
        cpuCount = Cpus.online();
        try {
            for (int cpu : sendCpus) {
                add(cpu, true, false);
            }
            for (int cpu : receiveCpus) {
                add(cpu, false, true);
            }
            for (int i = 0; i < unpinnedCount; i++) {
                add(UNPINNED, sendCpus.isEmpty(), receiveCpus.isEmpty());
            }
        } catch (IOException e) {
            Log.once(Level.WARNING, "only " + workers.size() + " event loops could start: " + e.getMessage());
        }
    }

    private void add(int cpu, boolean sends, boolean receives) throws IOException {
        EventLoop loop = new EventLoop("braid-io-" + workers.size(), sockets, spin);
        if (cpu != UNPINNED) {
            loop.execute(() -> pin(cpu, sends ? TcpOptions.SEND_CPUS.name() : TcpOptions.RECEIVE_CPUS.name()));
        }
        loop.start();
        workers.add(new Worker(loop, cpu, sends, receives));
    }

    private static void pin(int cpu, String setting) {
        if (!Cpus.pinTo(cpu)) {
            Log.warn("an event loop cannot be pinned to CPU " + cpu + " and runs anywhere: give " + setting
                    + " CPUs that this process may use, on Linux");
        }
    }
}
