package io.braid.collective;

import io.braid.internal.collective.progress.ProgressDriver;
import io.braid.internal.collective.progress.QueuedOperation;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * An operation that runs in the background. It borrows its tensors until it completes or fails, or until its
 * communicator is closed. Thread-safe.
 */
public final class Operation {
    private final ProgressDriver driver;
    private final QueuedOperation operation;
    private @Nullable CompletableFuture<@Nullable Void> future;

    Operation(ProgressDriver driver, QueuedOperation operation) {
        this.driver = driver;
        this.operation = operation;
    }

    /**
     * Whether it has completed. Does not block.
     *
     * @throws io.braid.BraidException if it has failed
     */
    public boolean poll() {
        return operation.isComplete();
    }

    /**
     * Waits until it completes. A lost rank ends the wait; a late one does not.
     *
     * @throws io.braid.BraidException if it fails, or if the thread is interrupted, which leaves it running
     */
    public void await() {
        await(ChronoUnit.FOREVER.getDuration());
    }

    /**
     * As {@link #await()}, for a limited time.
     *
     * @throws StillRunningException if the time runs out, which leaves it running
     */
    public void await(Duration timeout) {
        driver.await(operation, timeout);
    }

    /**
     * A future that completes or fails with the operation; the same one each time. Its callbacks run on threads of
     * their own, in any order, and may block or use the communicator. Cancelling it does not stop the operation.
     */
    public synchronized CompletableFuture<@Nullable Void> toCompletableFuture() {
        if (future == null) {
            future = Futures.<@Nullable Void>of(operation, () -> null);
        }
        return future;
    }

    /** Names the operation, its type and its length. */
    @Override
    public String toString() {
        return operation.toString();
    }
}
