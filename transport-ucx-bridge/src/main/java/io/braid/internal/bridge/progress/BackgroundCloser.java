package io.braid.internal.bridge.progress;

import io.braid.internal.util.NativeHooks;
import io.braid.internal.util.Threads;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Closes TCP links on a thread that exists only while there are some. Such a close may linger, which neither the
 * progress thread nor a polling caller may wait for.
 */
public final class BackgroundCloser {
    private final ThreadPoolExecutor executor = new ThreadPoolExecutor(
            0,
            1,
            1,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            work -> Threads.daemon("braid-bridge-closer", work),
            (work, stopped) -> work.run());

    /** After {@link #shutdown}, {@code close} runs on the calling thread. */
    public void execute(Runnable close) {
        executor.execute(() -> {
            NativeHooks.current().onThreadAwake();
            close.run();
        });
    }

    /** Lets the thread end once it has run what is queued. */
    public void shutdown() {
        executor.shutdown();
    }
}
