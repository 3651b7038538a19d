package io.braid.internal.tcp;

import io.braid.internal.host.HostHooks;
import io.braid.internal.host.Log;
import java.io.IOException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A thread that serves sockets. It allocates nothing to do so, and sleeps when it has no work. */
final class EventLoop implements Runnable {
    private static final long LONGEST_SLEEP_NS = 3_600_000_000_000L;
    private static final long HOOK_EVERY_NS = 1_000_000;

    /** A loop earns this much spinning for each unit of time that it works, so a slow link burns no core. */
    private static final int SPIN_PER_WORK = 16;

    /** Something that a loop runs when its socket is ready or when it is kicked. */
    abstract static class Client {
        private final AtomicBoolean queued = new AtomicBoolean();
        private @Nullable Client next;

        abstract void run();
    }

    /** Periodic work. */
    interface Timer {
        /** Returns when to be called next. */
        long onTime(long nowNs);
    }

    /**
     * How long a loop polls before it sleeps.
     *
     * @param earned the limit applies only to a loop that has been busy
     */
    record Spin(long limitNs, boolean earned) {
        static final Spin NEVER = new Spin(0, false);
    }

    private final Thread thread;
    private final Poller poller;
    private final Spin spin;
    private final @Nullable Timer timer;
    private final ConcurrentLinkedQueue<Runnable> tasks = new ConcurrentLinkedQueue<>();

    /** The top of a stack of clients to run. Each is in it at most once, which bounds it. */
    private final AtomicReference<@Nullable Client> kicked = new AtomicReference<>();

    private volatile boolean running = true;
    private volatile boolean timerPoked = true;
    private volatile long timerNs;
    private boolean spinning;
    private boolean announced;

    EventLoop(String name, Network network, Spin spin, @Nullable Timer timer) throws IOException {
        this.spin = spin;
        this.timer = timer;
        this.thread = new Thread(this, name);
        this.poller = network.newPoller(this);
        thread.setDaemon(true);
    }

    void start() {
        thread.start();
    }

    boolean runsOn(Thread other) {
        return other == thread;
    }

    boolean isCurrent() {
        return runsOn(Thread.currentThread());
    }

    Poller.Watch watch(Sock sock, Client client) throws IOException {
        return poller.watch(sock, client);
    }

    /** Runs a task soon. For set-up and tear-down: it allocates. */
    void execute(Runnable task) {
        tasks.add(task);
        wakeUp();
    }

    /** Runs the client soon. A client belongs to one loop. */
    void kick(Client client) {
        if (client.queued.get() || !client.queued.compareAndSet(false, true)) {
            return;
        }
        Client top;
        do {
            top = kicked.get();
            client.next = top;
        } while (!kicked.compareAndSet(top, client));
        wakeUp();
    }

    /** Makes sure that the timer runs no later than this. */
    void runTimerBy(long deadlineNs) {
        if (timerNs - deadlineNs > 0 && !timerPoked) {
            timerPoked = true;
            wakeUp();
        }
    }

    boolean maySleep() {
        return !spinning && running && kicked.get() == null && tasks.isEmpty() && !(timerPoked && timer != null);
    }

    /** Lets the thread run the tasks that it has and end. */
    void stop() {
        running = false;
        wakeUp();
    }

    void join(long timeoutMs) {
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
            HostHooks.current().awake();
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
                if (runClients() && spin.limitNs() > 0) {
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
                Log.once(System.Logger.Level.WARNING, "an event loop met " + Failures.withOrigin(e));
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

    private boolean runClients() {
        if (kicked.get() == null) {
            return false;
        }
        Client client = kicked.getAndSet(null);
        try {
            while (client != null) {
                Client current = client;
                client = current.next;
                current.next = null;
                current.queued.set(false);
                current.run();
            }
        } finally {
            while (client != null) {
                Client skipped = client;
                client = skipped.next;
                skipped.queued.set(false);
                kick(skipped);
            }
        }
        return true;
    }

    private void runTimer(long nowNs) {
        if (!timerPoked && nowNs - timerNs < 0) {
            return;
        }
        // Far off first: a deadline that is set while the timer runs then pokes it again.
        timerNs = nowNs + LONGEST_SLEEP_NS;
        timerPoked = false;
        long nextNs = nowNs + HOOK_EVERY_NS;
        try {
            nextNs = timer == null ? timerNs : timer.onTime(nowNs);
        } finally {
            timerNs = nextNs;
        }
    }
}
