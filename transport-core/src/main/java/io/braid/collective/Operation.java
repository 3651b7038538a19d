package io.braid.collective;

import io.braid.internal.collective.progress.ProgressDriver;
import io.braid.internal.collective.progress.QueuedOperation;
import java.time.Duration;
import java.time.temporal.ChronoUnit;

/**
 * An operation that runs in the background. It borrows its tensors until it completes or fails, or until its
 * communicator is closed. Thread-safe.
 */
public final class Operation {
    private final ProgressDriver driver;
    private final QueuedOperation operation;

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
     * @throws io.braid.WaitTimeoutException if the time runs out, which leaves it running
     */
    public void await(Duration timeout) {
        driver.await(operation, timeout);
    }

    /** Names the operation, its type and its length. */
    @Override
    public String toString() {
        return operation.toString();
    }
}
