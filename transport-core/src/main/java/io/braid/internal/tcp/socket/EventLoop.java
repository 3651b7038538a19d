package io.braid.internal.tcp.socket;

import io.braid.internal.util.AdaptiveIdleStrategy;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.util.NativeHooks;
import io.braid.internal.util.SpareTime;
import io.braid.internal.util.Threads;
import io.netty.util.internal.DefaultPriorityQueue;
import io.netty.util.internal.PriorityQueueNode;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A thread that serves sockets and timers. It allocates nothing to do so, and sleeps when it has no work. */
public final class EventLoop implements Runnable {
    private static final long LONGEST_SLEEP_NS = 3_600_000_000_000L;
    private static final long HOOK_EVERY_NS = 1_000_000;

    /** A loop earns this much polling for each unit of time that it works, so a slow link burns no core. */
    private static final int POLL_PER_WORK = 4;

    /** A loop is saturated if, within a span, its handlers have waited for each other for this share of it. */
    private static final double SATURATED_WAITING = 0.125;

    private static final long LOAD_SPAN_NS = 4_000_000;

    /** What one loop runs when its socket is ready, when its deadline has come, or when it is scheduled. */
    public abstract static class Handler implements PriorityQueueNode {
        private final AtomicInteger queued = new AtomicInteger();
        private @Nullable Handler next;
        private long dueNs;
        private int timerIndex = INDEX_NOT_IN_QUEUE;

        protected abstract void run();

        @Override
        public final int priorityQueueIndex(DefaultPriorityQueue<?> queue) {
            return timerIndex;
        }

        @Override
        public final void priorityQueueIndex(DefaultPriorityQueue<?> queue, int index) {
            timerIndex = index;
        }
    }

    /**
     * How long a loop polls before it sleeps.
     *
     * @param earned the limit applies only to a loop that has been busy
     */
    public record Spin(long limitNs, boolean earned) {
        public static final Spin NEVER = new Spin(0, false);
    }

    private final Thread thread;
    private final Poller poller;
    private final Spin spin;
    private final AdaptiveIdleStrategy idle =
            new AdaptiveIdleStrategy(AdaptiveIdleStrategy.USUAL_SPIN_NS, 0, this::allowSleep);
    private final ConcurrentLinkedQueue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final DefaultPriorityQueue<Handler> timers =
            new DefaultPriorityQueue<>((first, second) -> Long.signum(first.dueNs - second.dueNs), 8);

    /** The top of a stack of handlers to run. Each is in it at most once, which bounds it. */
    private final AtomicReference<@Nullable Handler> scheduled = new AtomicReference<>();

    private volatile boolean running = true;
    private boolean sleepAllowed;
    private long pollUntilNs = System.nanoTime();
    private boolean announced;
    private long spanFromNs = System.nanoTime();
    private long waitedNs;
    private boolean saturated;

    public EventLoop(String name, SocketProvider sockets, Spin spin) throws IOException {
        this.spin = spin;
        this.thread = Threads.daemon(name, this);
        this.poller = sockets.newPoller(this);
    }

    public void start() {
        thread.start();
    }

    boolean runsOn(Thread other) {
        return other == thread;
    }

    public boolean isCurrent() {
        return runsOn(Thread.currentThread());
    }

    /** For the loop's thread only. */
    public Poller.Registration register(TcpSocket socket, Handler handler) throws IOException {
        return poller.register(socket, handler);
    }

    /** Runs a task soon. For set-up and tear-down: it allocates. */
    public void execute(Runnable task) {
        tasks.add(task);
        wakeUp();
    }

    /** Runs the handler soon. */
    public void schedule(Handler handler) {
        if (handler.queued.get() != 0 || !handler.queued.compareAndSet(0, 1)) {
            return;
        }
        Handler top;
        do {
            top = scheduled.get();
            handler.next = top;
        } while (!scheduled.compareAndSet(top, handler));
        wakeUp();
    }

    /** Sets the handler's one timer. For the loop's thread only. */
    public void scheduleAt(Handler handler, long dueNs) {
        timers.removeTyped(handler);
        handler.dueNs = dueNs;
        timers.offer(handler);
    }

    /** For the loop's thread only. */
    public void cancelTimer(Handler handler) {
        timers.removeTyped(handler);
    }

    /** Whether handlers have lately had to wait for each other. For the loop's thread only. */
    boolean isSaturated() {
        return saturated;
    }

    /** The load has changed, so that {@link #isSaturated} must be shown anew. For the loop's thread only. */
    void forgetLoad() {
        spanFromNs = System.nanoTime();
        waitedNs = 0;
        saturated = false;
    }

    /** Lets the thread run the tasks that it has and end. */
    public void stop() {
        running = false;
        wakeUp();
    }

    public void join(Deadline deadline) {
        Threads.join(thread, deadline);
    }

    /** A poller asks this after it has announced its sleep, so that work which comes later wakes it. */
    boolean maySleep() {
        return sleepAllowed && running && scheduled.get() == null && tasks.isEmpty();
    }

    /** On the loop's thread, as early as can be after a wait. */
    void announceAwake() {
        if (!announced) {
            announced = true;
            NativeHooks.current().onThreadAwake();
        }
    }

    private void wakeUp() {
        if (!isCurrent()) {
            poller.wakeUp();
        }
    }

    /** The loop sleeps in its poller, which waits for the sockets too. */
    private void allowSleep() {
        sleepAllowed = true;
    }

    @Override
    public void run() {
        long hookedNs = System.nanoTime();
        SpareTime spareTime = SpareTime.current();
        while (running) {
            try {
                long nowNs = runOnce(spareTime);
                if (sleepAllowed || nowNs - hookedNs > HOOK_EVERY_NS) {
                    announced = false;
                    hookedNs = nowNs;
                }
            } catch (RuntimeException | Error e) {
                // Other links depend on this thread, so it carries on.
                Log.once(Level.WARNING, "an event loop met " + Exceptions.withOrigin(e));
            }
        }
        runTasks();
        poller.close();
    }

    /** Returns when the poller came back. */
    private long runOnce(SpareTime spareTime) {
        Handler timer = timers.peek();
        if (sleepAllowed) {
            spareTime.beforeSleep(System.nanoTime());
        }
        poller.poll(timer == null ? pollUntilNs + LONGEST_SLEEP_NS : timer.dueNs);
        announceAwake();
        long nowNs = System.nanoTime();
        spareTime.onTurn(nowNs);
        for (timer = timers.peek(); timer != null && nowNs - timer.dueNs >= 0; timer = timers.peek()) {
            schedule(timers.poll());
        }
        runTasks();
        if (nowNs - spanFromNs > LOAD_SPAN_NS) {
            saturated = waitedNs > SATURATED_WAITING * (nowNs - spanFromNs);
            spanFromNs = nowNs;
            waitedNs = 0;
        }
        if (runHandlers(nowNs)) {
            earnPolling(nowNs);
        }
        sleepAllowed = false;
        idle.idle();
        return nowNs;
    }

    private void earnPolling(long workFromNs) {
        long nowNs = System.nanoTime();
        long earnedNs = Math.max(0, pollUntilNs - workFromNs) + POLL_PER_WORK * (nowNs - workFromNs);
        long pollNs = spin.earned() ? Math.min(earnedNs, spin.limitNs()) : spin.limitNs();
        pollUntilNs = nowNs + pollNs;
        idle.setPollNs(pollNs);
        idle.reset();
    }

    private void runTasks() {
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
            task.run();
        }
    }

    private boolean runHandlers(long fromNs) {
        if (scheduled.get() == null) {
            return false;
        }
        Handler handler = scheduled.getAndSet(null);
        try {
            while (handler != null) {
                Handler current = handler;
                handler = current.next;
                current.next = null;
                current.queued.set(0);
                current.run();
                waitedNs += handler == null ? 0 : System.nanoTime() - fromNs;
            }
        } finally {
            while (handler != null) {
                Handler skipped = handler;
                handler = skipped.next;
                skipped.queued.set(0);
                schedule(skipped);
            }
        }
        return true;
    }
}
