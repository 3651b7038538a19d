package io.braid.internal.tcp.socket;

import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.util.NativeHooks;
import java.io.IOException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A thread that serves sockets. It allocates nothing to do so, and sleeps when it has no work. */
public final class EventLoop implements Runnable {
    private static final long LONGEST_SLEEP_NS = 3_600_000_000_000L;
    private static final long HOOK_EVERY_NS = 1_000_000;

    /** A loop earns this much spinning for each unit of time that it works, so a slow link burns no core. */
    private static final int SPIN_PER_WORK = 16;

    /** Something that a loop runs when its socket is ready or when it is kicked. */
    public abstract static class Handler {
        private final AtomicBoolean queued = new AtomicBoolean();
        private @Nullable Handler next;

        protected abstract void run();
    }

    /** Periodic work. */
    public interface Timer {
        /** Returns when to be called next. */
        long onTime(long nowNs);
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
    private final @Nullable Timer timer;
    private final ConcurrentLinkedQueue<Runnable> tasks = new ConcurrentLinkedQueue<>();

    /** The top of a stack of clients to run. Each is in it at most once, which bounds it. */
    private final AtomicReference<@Nullable Handler> scheduled = new AtomicReference<>();

    private volatile boolean running = true;
    private volatile boolean timerMoved = true;
    private volatile long timerNs;
    private boolean spinning;
    private boolean announced;

    public EventLoop(String name, SocketProvider network, Spin spin, @Nullable Timer timer) throws IOException {
        this.spin = spin;
        this.timer = timer;
        this.thread = new Thread(this, name);
        this.poller = network.newPoller(this);
        thread.setDaemon(true);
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

    public Poller.Registration register(TcpSocket sock, Handler client) throws IOException {
        return poller.register(sock, client);
    }

    /** Runs a task soon. For set-up and tear-down: it allocates. */
    public void execute(Runnable task) {
        tasks.add(task);
        wakeUp();
    }

    /** Runs the client soon. A client belongs to one loop. */
    public void schedule(Handler client) {
        if (client.queued.get() || !client.queued.compareAndSet(false, true)) {
            return;
        }
        Handler top;
        do {
            top = scheduled.get();
            client.next = top;
        } while (!scheduled.compareAndSet(top, client));
        wakeUp();
    }

    /** Makes sure that the timer runs no later than this. */
    public void runTimerBy(long deadlineNs) {
        if (timerNs - deadlineNs > 0 && !timerMoved) {
            timerMoved = true;
            wakeUp();
        }
    }

    boolean maySleep() {
        return !spinning && running && scheduled.get() == null && tasks.isEmpty() && !(timerMoved && timer != null);
    }

    /** Lets the thread run the tasks that it has and end. */
    public void stop() {
        running = false;
        wakeUp();
    }

    public void join(long timeoutMs) {
        try {
            thread.join(timeoutMs);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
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

    @Override
    public void run() {
        long hookedNs = System.nanoTime();
        long spinUntilNs = hookedNs;
        timerNs = hookedNs + LONGEST_SLEEP_NS;
        while (running) {
            try {
                poller.poll(timerNs);
                announceAwake();
                long nowNs = System.nanoTime();
                runTasks();
                if (runHandlers() && spin.limitNs() > 0) {
                    long workNs = System.nanoTime() - nowNs;
                    long leftNs = Math.max(0, spinUntilNs - nowNs) + SPIN_PER_WORK * workNs;
                    spinUntilNs = nowNs + workNs + (spin.earned() ? Math.min(leftNs, spin.limitNs()) : spin.limitNs());
                }
                spinning = nowNs - spinUntilNs < 0;
                runTimer(nowNs);
                if (!spinning || nowNs - hookedNs > HOOK_EVERY_NS) {
                    announced = false;
                    hookedNs = nowNs;
                }
            } catch (RuntimeException | Error e) {
                // Other links depend on this thread, so it carries on.
                Log.once(System.Logger.Level.WARNING, "an event loop met " + Exceptions.withOrigin(e));
            }
        }
        runTasks();
        poller.close();
    }

    private void runTasks() {
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
            task.run();
        }
    }

    private boolean runHandlers() {
        if (scheduled.get() == null) {
            return false;
        }
        Handler client = scheduled.getAndSet(null);
        try {
            while (client != null) {
                Handler current = client;
                client = current.next;
                current.next = null;
                current.queued.set(false);
                current.run();
            }
        } finally {
            while (client != null) {
                Handler skipped = client;
                client = skipped.next;
                skipped.queued.set(false);
                schedule(skipped);
            }
        }
        return true;
    }

    private void runTimer(long nowNs) {
        if (!timerMoved && nowNs - timerNs < 0) {
            return;
        }
        // Far off first: a deadline that is set while the timer runs then pokes it again.
        timerNs = nowNs + LONGEST_SLEEP_NS;
        timerMoved = false;
        long nextNs = nowNs + HOOK_EVERY_NS;
        try {
            nextNs = timer == null ? timerNs : timer.onTime(nowNs);
        } finally {
            timerNs = nextNs;
        }
    }
}
