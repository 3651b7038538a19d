package io.braid.internal.protocol;

/** What the protocol asks of the layer that has the sockets. Calls come under the link's lock and must only queue. */
public interface LinkIo {
    int MAX_WIDTH = 64;

    /** {@link LinkEnd#fill} has something for this stream. */
    void outputReady(Stream stream);

    /** Stop all I/O on this stream, then report {@link LinkEnd#onStreamClosed}. */
    void abort(Stream stream);

    /**
     * Dial the peer: for a new stream on the sending end, and only to ask whether it lives on the receiving end. Every
     * dial must be reported back once, unless the link is over.
     */
    void dial(Dial dial);

    /** {@link LinkEnd#dueNs} has come forward. */
    void timerMoved();

    /** The link was admitted or went quiet, a request finished, or a sent message was delivered. */
    void progressed();

    /** The most streams per path that are worth having for a link that moves {@code bytesPerSecond}. */
    default int widthLimit(long bytesPerSecond) {
        return MAX_WIDTH;
    }

    /**
     * One attempt to reach the peer.
     *
     * @param essential the link has no working stream; otherwise the host may decline, to save descriptors
     * @param failures how many attempts on this path have failed in a row
     */
    record Dial(int path, int streamId, boolean primary, boolean essential, int failures) {}
}
