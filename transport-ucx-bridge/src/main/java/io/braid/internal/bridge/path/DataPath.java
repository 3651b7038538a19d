package io.braid.internal.bridge.path;

import org.jspecify.annotations.Nullable;

/**
 * One end of a backend's ordered, one-way path for messages. It only moves bytes: liveness, closing and errors are
 * agreed over TCP. One thread at a time; no method waits for the peer. A method throws a
 * BraidException for a failure on this side.
 */
public interface DataPath extends AutoCloseable {
    /** What the other end needs in order to reach this one. */
    byte[] address();

    /** Joins a sending end to its receiver, and starts a round trip. */
    void connect(byte[] receiverAddress);

    /** On a sending end, whether that round trip has come back. */
    boolean isReady();

    /** What the data travels over, for the log. */
    String route();

    /** Moves data, and tells whether any moved. */
    boolean progress();

    /**
     * Starts the next send or receive.
     *
     * @param memoryHandle what {@link DataPathFactory#register} gave for a range around this memory, or
     *     {@link DataPathFactory#UNREGISTERED}
     * @return false if the path can take no more for now
     */
    boolean submit(long address, long sizeBytes, long memoryHandle);

    /**
     * Takes the oldest submitted request, of which there must be one, if it is finished.
     *
     * @return the size of its message, or Channel.PENDING; a size beyond a receive's space means that it did not fit
     */
    long pollCompletion();

    /** On a sending end, a token for the sends completed so far. */
    long mark();

    /** On a receiving end, whether all that {@code mark} stands for is here, where it outlives the sender. */
    boolean hasArrived(long mark);

    /** What went wrong between the ends, if anything did. Messages that had arrived can still be received. */
    @Nullable
    String fault();

    /** On a sending end, lets go of the open sends' memory if it can do so and still deliver the completed ones. */
    default boolean tryDropOpenSends() {
        return false;
    }

    /** Drops the open requests, whose memory this process never touches again. Never throws. */
    @Override
    void close();
}
