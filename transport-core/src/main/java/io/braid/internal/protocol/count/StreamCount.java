package io.braid.internal.protocol.count;

/**
 * How many streams one path of one link should have while it carries bulk data, and what the link reports so that this
 * can be decided. The link's lock guards all calls.
 */
public interface StreamCount {
    int MAX_STREAMS = 64;

    /** A count that nothing changes. */
    static StreamCount fixed(int streams) {
        return new Fixed(streams);
    }

    /** The part of a fixed total that falls to one of a link's paths. */
    static StreamCount share(int totalStreams, int path, int pathCount) {
        return fixed((totalStreams + pathCount - 1 - path) / pathCount);
    }

    /** How many should carry data. */
    int streams();

    /** How many should stay open. Those beyond {@link #streams} stand by, as they may soon be wanted again. */
    default int openStreams() {
        return streams();
    }

    /**
     * A path is <em>loaded</em> while at least half of its streams have data outstanding. Only then does its throughput
     * say what the network can carry, and not what the caller has to send or one late chunk lets through.
     */
    default void onLoadChanged(boolean loaded, long nowNs) {}

    /**
     * A loaded path has had payload acknowledged.
     *
     * @param peerTotalBytes all that the peer's process has received from anyone
     */
    default void onAcknowledged(long bytes, long peerTotalBytes) {}

    /**
     * Comes every few milliseconds while the path has bulk data.
     *
     * @param settled whether the streams that carry its data are those that it should have
     */
    default void onTick(boolean settled, long roundTripNs, long nowNs) {}

    /** The path has compressed a block. */
    default void onCompressed() {}

    /** One of its streams was given up as slow or silent. */
    default void onReplaced() {}

    /** See {@link #fixed}. */
    record Fixed(int streams) implements StreamCount {}
}
