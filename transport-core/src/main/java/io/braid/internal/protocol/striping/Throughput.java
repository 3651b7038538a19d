package io.braid.internal.protocol.striping;

/** What an interface carried with some streams on each link. It is mutable, as a link that sends allocates nothing. */
final class Throughput {
    int streams;
    double bytesPerNs;

    /** That of one stream, while its link is loaded. */
    double flowBytesPerNs;

    /** What the links' peers received meanwhile from other senders. */
    double othersBytesPerNs;

    void set(Throughput other) {
        streams = other.streams;
        bytesPerNs = other.bytesPerNs;
        flowBytesPerNs = other.flowBytesPerNs;
        othersBytesPerNs = other.othersBytesPerNs;
    }

    /** What the peers lose from other senders is no gain: those would only answer with more streams of their own. */
    double gainOver(Throughput fewer) {
        return (bytesPerNs - Math.max(0, fewer.othersBytesPerNs - othersBytesPerNs)) / fewer.bytesPerNs;
    }

    @Override
    public String toString() {
        return (long) (bytesPerNs * 8000) + " Mbit/s with " + streams + " streams a link";
    }
}
