package io.braid.internal.spi;

import io.braid.internal.util.Wakeup;

/**
 * One end of a link, as a backend implements it: a queue of requests that complete in the order of posting.
 *
 * <p>One thread at a time posts and polls; {@link #register}, {@link #deregister} and {@link #close} may come from
 * another. No method waits for the peer, except that {@link #close} may linger. Neither {@link #post} nor {@link
 * #poll} allocates in the steady state. Requests make progress whether or not the caller polls.
 */
public interface Channel extends AutoCloseable {
    /** What {@link #poll} returns while the oldest request is unfinished, or when none is open. */
    long PENDING = -1;

    /** The most requests that may be posted and not yet returned by {@link #poll}. */
    int MAX_OPEN_REQUESTS = 65_536;

    /** The largest message, 1 TiB. */
    long MAX_MESSAGE_BYTES = 1L << 40;

    /**
     * Whether the peer has admitted the link. Requests may be posted before that.
     *
     * @throws io.braid.BraidException if the link failed before it was admitted
     */
    boolean isConnected();

    /**
     * Queues a send on the connecting end, or a receive on the accepting end. The memory is borrowed until {@link
     * #poll} reports the request or throws, or until {@link #close} returns.
     *
     * @throws io.braid.BraidException if the link can carry no further message, or a limit is exceeded
     */
    void post(long address, long sizeBytes);

    /**
     * As {@link #post}, for a receive whose memory is read before it has finished, as a GPU does under NCCL's LL
     * protocols. No byte reaches it that a check may still reject.
     */
    default void postWatched(long address, long sizeBytes) {
        post(address, sizeBytes);
    }

    /**
     * Makes progress, then takes the oldest request off the queue if it is finished.
     *
     * @return the size of its message in bytes, or {@link #PENDING}
     * @throws io.braid.BraidException once the link has failed and every request that finished before has been
     *     reported, also with no request open; a clean close by the peer is thrown only for a request that it strands
     */
    long poll();

    /** As {@link #poll}, for a caller that is not waiting: it need not make progress. */
    default long takeFinished() {
        return poll();
    }

    /**
     * Promises that the caller keeps polling for as long as a request is open, so that a backend need not step in when
     * it pauses. Requests still make progress if the promise is broken, but later. It comes before the first request.
     */
    default void promisePolling() {}

    /**
     * Announces that the caller stops polling and is about to sleep. {@code wakeup} is signalled as soon as {@link
     * #poll} has something to report, which may be at once, and when the link is admitted. So a caller that waits for
     * admission asks {@link #isConnected} after this call. Any number of wake-ups may wait, each is signalled once, and
     * one may wait on many links. A signal may come with nothing to report.
     */
    void signalOnProgress(Wakeup wakeup);

    /** Declares memory that many requests will use, so that a backend can pin it once. Optional. */
    default void register(long address, long sizeBytes) {}

    /**
     * Ends a registration. The range is never touched after this returns: if an unfinished request lies in it, the
     * link fails. Never throws.
     */
    void deregister(long address, long sizeBytes);

    /** Keeps {@code owner}, and so the buffers that it posted, from the collector for as long as requests can run. */
    void keepReachable(Object owner);

    /** Names the peer in later errors and statistics, for example {@code "rank 3"}, and says what the link is for. */
    void labelPeer(String label, LinkRole role);

    /** The peer's label, host and address, as far as known. */
    String peer();

    /**
     * Cancels the open requests, whose memory is never touched after this returns. Returns within 1 s. Completed
     * sends are still delivered afterwards. Idempotent; never throws.
     */
    @Override
    void close();
}
