package io.braid.internal.protocol;

/** What the protocol asks of the layer that has the sockets. Calls come under the link's lock and must only queue. */
public interface LinkIo {

    /** {@link LinkEnd#fill} has something for this stream. */
    void outputReady(Stream stream);

    /** Stop all I/O on this stream, then report {@link LinkEnd#onStreamClosed}. */
    void abort(Stream stream);

    /**
     * Dial the peer: for a new stream on the sending end, and only to ask whether it lives on the receiving end. Every
     * dial must be reported back once, unless the link has ended.
     */
    void dial(Dial dial);

    /** {@link LinkEnd#dueNs} has come forward. */
    void timerMoved();

    /** The link was admitted, handed its memory back or was released, a request finished, or a sent message was delivered. */
    void progressed();

    /** A frame on this stream has failed its check, and the stream is given up. */
    default void damaged(Stream stream) {}

    /** This path connects, but keeps failing to carry data while another does. */
    default void pathImpaired(int path) {}

    /**
     * One attempt to reach the peer.
     *
     * @param essential the link has no working stream; otherwise either end may decline, to save descriptors
     * @param failures how many attempts on this path have failed in a row
     */
    record Dial(int path, int streamId, boolean primary, boolean essential, int failures) {}
}
