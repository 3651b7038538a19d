package io.braid.collective;

import io.braid.internal.collective.progress.QueuedOperation;
import io.braid.internal.util.Threads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Completes futures on threads of their own, since whoever completes one runs its callbacks. */
final class Futures {
    /** It has no queue, so a callback that blocks holds up no other. The threads end soon after the last future. */
    private static final Executor CALLBACKS = new ThreadPoolExecutor(
            0,
            Integer.MAX_VALUE,
            2,
            TimeUnit.SECONDS,
            new SynchronousQueue<>(),
            work -> Threads.daemon("braid-callback", work));

    private Futures() {}

    /** At most one for each operation. */
    static <T extends @Nullable Object> CompletableFuture<T> of(QueuedOperation operation, Supplier<T> result) {
        CompletableFuture<T> future = new CompletableFuture<>();
        Runnable complete = () -> {
            try {
                operation.isComplete();
                future.complete(result.get());
            } catch (RuntimeException | Error e) {
                future.completeExceptionally(e);
            }
        };
        operation.whenFinished(() -> {
            try {
                CALLBACKS.execute(complete);
            } catch (OutOfMemoryError noThread) {
                ForkJoinPool.commonPool().execute(complete);
            }
        });
        return future;
    }
}
