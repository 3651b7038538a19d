package io.braid.internal.bridge.progress;

import io.braid.BraidException;
import io.braid.internal.bridge.path.DataPathFactory;
import io.braid.internal.bridge.progress.ProgressTask.NextStep;
import io.braid.internal.util.AgentThread;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.util.NativeHooks;
import io.braid.internal.util.Wakeup;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.IdleStrategy;

/**
 * The one thread that sets bridged links up, reads their control connections, and moves data for callers that do not
 * poll. It polls only the tasks that ask for it. Any other gets a step when its own wake-up is signalled or its time
 * has come, and with none to poll the thread sleeps until then.
 */
public final class ProgressAgent implements Agent {
    private static final long HOOK_INTERVAL_NS = 1_000_000;

    private static final class Entry {
        final ProgressTask task;
        NextStep next = NextStep.AT_ONCE;

        Entry(ProgressTask task) {
            this.task = task;
        }
    }

    private final DataPathFactory backend;
    private final long tickIntervalNs;
    private final Wakeup wakeup = new Wakeup();
    private final AgentThread thread;
    private final Queue<ProgressTask> added = new ConcurrentLinkedQueue<>();
    private volatile boolean closed;

    // The rest belongs to the thread.
    private final List<Entry> entries = new ArrayList<>();
    private long tickedNs = System.nanoTime();
    private long hookedNs = tickedNs;

    // What the latest round found, with the timeout counted from its start.
    private NextStep soonest = NextStep.ON_SIGNAL;
    private long roundStartNs;
    private long timeoutNs;

    public ProgressAgent(DataPathFactory backend) {
        this.backend = backend;
        this.tickIntervalNs = backend.tickIntervalNs();
        this.thread = new AgentThread(this, new UntilNextStep(), wakeup);
    }

    public void start() {
        thread.start();
    }

    /** Returns once every unfinished task has been aborted. */
    public void stop() {
        thread.stop();
    }

    /** A wake-up for one task. */
    public Wakeup newWakeup() {
        return wakeup.child();
    }

    /** For any thread. A task that comes after {@link #stop} is aborted. */
    public void add(ProgressTask task) {
        added.add(task);
        wakeup.signal();
        if (closed) {
            abortAdded();
        }
    }

    @Override
    public String roleName() {
        return "braid-bridge";
    }

    @Override
    public int doWork() {
        long nowNs = System.nanoTime();
        if (nowNs - hookedNs > HOOK_INTERVAL_NS) {
            NativeHooks.current().onThreadAwake();
            hookedNs = nowNs;
        }
        for (ProgressTask task = added.poll(); task != null; task = added.poll()) {
            entries.add(new Entry(task));
        }
        boolean tick = nowNs - tickedNs >= tickIntervalNs;
        tickedNs = tick ? nowNs : tickedNs;
        roundStartNs = nowNs;
        timeoutNs = tickIntervalNs - (nowNs - tickedNs);
        soonest = NextStep.ON_SIGNAL;
        for (int i = 0; i < entries.size(); i++) {
            Entry entry = entries.get(i);
            if (isDue(entry, nowNs, tick)) {
                entry.next = step(entry.task, nowNs);
            }
            if (entry.next == NextStep.NEVER) {
                entries.remove(i--).task.wakeup().close();
            } else {
                soonest = entry.next.compareTo(soonest) > 0 ? entry.next : soonest;
                timeoutNs = Math.min(timeoutNs, entry.task.timeoutNs(nowNs));
            }
        }
        backend.tick();
        return soonest == NextStep.AT_ONCE ? 1 : 0;
    }

    private static boolean isDue(Entry entry, long nowNs, boolean tick) {
        return entry.task.wakeup().consume()
                || entry.next.compareTo(tick ? NextStep.ON_TICK : NextStep.POLL_SLOWLY) >= 0
                || entry.task.timeoutNs(nowNs) <= 0;
    }

    private static NextStep step(ProgressTask task, long nowNs) {
        try {
            return task.step(nowNs);
        } catch (RuntimeException e) {
            // One link's bug must neither stop the others nor leave its caller waiting.
            String text = "a bridged link hit a bug in Braid: " + Exceptions.withOrigin(e);
            Log.warn(text);
            abort(task, new BraidException(text, e));
            return NextStep.NEVER;
        }
    }

    @Override
    public void onClose() {
        closed = true;
        entries.forEach(entry -> abort(entry.task, transportClosed()));
        entries.clear();
        abortAdded();
    }

    private void abortAdded() {
        for (ProgressTask task = added.poll(); task != null; task = added.poll()) {
            abort(task, transportClosed());
        }
    }

    private static void abort(ProgressTask task, BraidException cause) {
        try {
            task.abort(cause);
        } catch (RuntimeException e) {
            Log.warn("a bridged link cannot be ended: " + Exceptions.withOrigin(e));
        }
    }

    private static BraidException transportClosed() {
        return new BraidException("the transport is closed");
    }

    private final class UntilNextStep implements IdleStrategy {
        private final PollingIdleStrategy polling = new PollingIdleStrategy(wakeup);

        @Override
        public void idle(int workCount) {
            if (workCount > 0) {
                reset();
            } else {
                idle();
            }
        }

        @Override
        public void idle() {
            switch (soonest) {
                case POLL, AT_ONCE -> polling.idle();
                case POLL_SLOWLY -> wakeup.awaitNanos(PollingIdleStrategy.MAX_PAUSE_NS);
                default -> wakeup.awaitNanos(timeoutNs - (System.nanoTime() - roundStartNs));
            }
        }

        @Override
        public void reset() {
            polling.reset();
        }
    }
}
