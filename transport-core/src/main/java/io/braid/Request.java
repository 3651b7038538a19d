package io.braid;

import io.braid.internal.util.ShutdownHook;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/** A posted send or receive. It makes progress whether or not it is polled, and keeps its result. Thread-safe. */
public final class Request {
    private static final long NO_SIZE = -1;

    private final Link link;

    @SuppressWarnings("UnusedVariable") // Keeps the borrowed memory from being freed.
    private @Nullable ByteBuffer borrowed;

    private volatile long sizeBytes = NO_SIZE;
    private volatile @Nullable BraidException failure;

    Request(Link link, @Nullable ByteBuffer borrowed) {
        this.link = link;
        this.borrowed = borrowed;
    }

    /**
     * Moves data without blocking, and tells whether the request has completed.
     *
     * @throws BraidException if it has failed
     */
    public boolean poll() {
        if (!isFinished()) {
            link.collect(this);
        }
        return isComplete();
    }

    /**
     * Waits until the request completes, and returns the size of its message in bytes. A lost peer ends the wait; a
     * late one does not.
     *
     * @throws BraidException if it fails, or if the thread is interrupted, which leaves the request open
     */
    public long await() {
        return await(ChronoUnit.FOREVER.getDuration());
    }

    /**
     * As {@link #await()}, for a limited time.
     *
     * @throws WaitTimeoutException if the time runs out; the request stays open, and its memory borrowed
     */
    public long await(Duration timeout) {
        if (!isFinished()) {
            link.await(this, timeout);
        }
        return size();
    }

    /**
     * The size of the message in bytes, which for a receive may be less than its space.
     *
     * @throws BraidException if the request has failed or is not complete yet
     */
    public long size() {
        if (!isComplete()) {
            throw new UsageException("the request is not complete: poll or await it before asking for its size");
        }
        return sizeBytes;
    }

    private boolean isComplete() {
        BraidException failed = failure;
        if (failed != null) {
            throw failed;
        }
        if (sizeBytes == NO_SIZE) {
            return false;
        }
        ShutdownHook.repeatIfExiting();
        return true;
    }

    boolean isFinished() {
        return sizeBytes != NO_SIZE || failure != null;
    }

    void complete(long messageBytes) {
        borrowed = null;
        sizeBytes = messageBytes;
    }

    void fail(BraidException cause) {
        borrowed = null;
        failure = cause;
    }
}
