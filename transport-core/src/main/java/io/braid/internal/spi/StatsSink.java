package io.braid.internal.spi;

/** Receives an engine's figures. The objects are reused: copy what is wanted before returning, and do not block. */
public interface StatsSink {
    /** The engine's counts since it was opened, closed links included. Comes last. */
    default void totals(Totals totals) {}

    /** One live link; its streams follow. */
    default void link(LinkStats link) {}

    /** One stream of the link reported last. */
    default void stream(StreamStats stream) {}

    /** If not, an engine may leave the streams out, and save a system call for each. */
    default boolean wantsStreams() {
        return true;
    }

    /** What a link is waiting for. */
    enum Waiting {
        /** No request is open. */
        NOTHING,
        /** The link has no stream yet, or has lost them all. */
        CONNECTION,
        /** Data is on its way. */
        NETWORK,
        /** The peer has not posted its side of the next message. */
        PEER,
        /** The peer is ready, and this process has not posted its side. */
        CALLER
    }

    /** Counts that only grow. Each payload byte that was sent is also counted under the path that it took. */
    final class Totals {
        public long linksOpened;
        public long messagesSent;
        public long messagesReceived;
        public long bytesSent;
        public long bytesReceived;

        // What the payload took on the wire: less if it was compressed, and more if it was sent again.
        public long wireBytesSent;
        public long wireBytesReceived;

        public long copiedBytes;
        public long zeroCopyBytes;
        public long splicedBytes;
        public long zeroCopyFallbacks;
        public long redials;
        public long resentBytes;
        public long strangers;
        public long damagedFrames;

        public void copyFrom(Totals other) {
            linksOpened = other.linksOpened;
            messagesSent = other.messagesSent;
            messagesReceived = other.messagesReceived;
            bytesSent = other.bytesSent;
            bytesReceived = other.bytesReceived;
            wireBytesSent = other.wireBytesSent;
            wireBytesReceived = other.wireBytesReceived;
            copiedBytes = other.copiedBytes;
            zeroCopyBytes = other.zeroCopyBytes;
            splicedBytes = other.splicedBytes;
            zeroCopyFallbacks = other.zeroCopyFallbacks;
            redials = other.redials;
            resentBytes = other.resentBytes;
            strangers = other.strangers;
            damagedFrames = other.damagedFrames;
        }
    }

    /** One end of a link. */
    final class LinkStats {
        /** The same on both ends. */
        public long id;

        public boolean sending;
        public String backend = "tcp";

        /** The TLS cipher suite, or empty. */
        public String cipher = "";

        public LinkRole role = LinkRole.DATA;
        public String peer = "";
        public long messages;
        public long bytes;
        public int openRequests;
        public int streamCount;

        /** 0 on the receiving end, which cannot tell a lost stream from one that the sender no longer needs. */
        public long redials;

        /** Frames and greetings that failed their check at this end. */
        public long damagedFrames;

        public Waiting waiting = Waiting.NOTHING;

        /** Time since anything came from the peer. */
        public long silentNs;
    }

    /** One TCP connection. */
    final class StreamStats {
        /** Unique within its link, and the same on both ends. */
        public int id;

        public String device = "";
        public int localPort;
        public long bytes;

        /** The rate while it has data outstanding, as the sender measures it; 0 on the receiving end. */
        public long bytesPerSecond;

        public long roundTripNs;
        public long retransmits;
    }
}
