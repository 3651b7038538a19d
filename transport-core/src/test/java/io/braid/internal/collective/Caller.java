package io.braid.internal.collective;

import io.braid.testing.SeededDelays;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** A call on a thread of its own. */
public final class Caller {
    private final FutureTask<Boolean> outcome;
    private final Thread thread;

    private Caller(Runnable call) {
        this.outcome = new FutureTask<>(call, true);
        this.thread = new Thread(outcome, "caller");
        thread.setDaemon(true);
    }

    public static Caller start(Runnable call) {
        Caller caller = new Caller(call);
        caller.thread.start();
        return caller;
    }

    /** Starts a call that has to wait, and returns once it sleeps. */
    public static Caller asleepIn(Runnable call) throws InterruptedException {
        Caller caller = start(call);
        SeededDelays.awaitAsleep(caller.thread);
        return caller;
    }

    public void interrupt() {
        thread.interrupt();
    }

    /** Waits for the call, and throws what it threw. */
    public void join() throws InterruptedException {
        try {
            outcome.get();
        } catch (ExecutionException e) {
            if (e.getCause() instanceof RuntimeException thrown) {
                throw thrown;
            }
            throw new AssertionError(e.getCause());
        }
    }
}
