package io.braid.internal.protocol.striping;

/**
 * How many streams one path of one link should have while it carries bulk data, and what the link reports so that this
 * can be decided. A path is <em>busy</em> while it has payload that is about to be acknowledged.
 */
public interface StreamCount {
    int MAX_STREAMS = 64;

    /** A count that nothing changes. */
    static StreamCount fixed(int streams) {
        return new Fixed(streams);
    }

    /** How many should carry data. */
    int streams();

    /** How many should stay open. Those beyond {@link #streams} stand by, as they may soon be wanted again. */
    default int openStreams() {
        return streams();
    }

    default void onBusyChanged(boolean busy, long nowNs) {}

    /**
     * A busy path has had payload acknowledged.
     *
     * @param peerTotalBytes all that the peer's process has received from anyone, or 0 if it does not tell
     */
    default void onAcknowledged(long bytes, long peerTotalBytes, long nowNs) {}

    /** A stream of the path was too slow or silent, and another will take its place. */
    default void onStreamGivenUp() {}

    /**
     * Comes every few milliseconds while the path is busy.
     *
     * @param settled whether it has the streams that it should, and nothing in flight from before it had them
     */
    default void onTick(boolean settled, long roundTripNs, long nowNs) {}

    /** See {@link #fixed}. */
    record Fixed(int streams) implements StreamCount {}
}
