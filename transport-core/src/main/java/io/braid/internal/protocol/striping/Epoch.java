package io.braid.internal.protocol.striping;

/** What an interface carried in one span of busy time. It is mutable, as a link that sends allocates nothing. */
final class Epoch {
    /** A smaller gain is not worth further streams, and a smaller change of throughput is none. */
    static final double SIGNIFICANT = 1.25;

    int streams;

    /** How many links moved data. */
    int links;

    double bytesPerNs;

    /** What other processes sent meanwhile to the peers of these links. */
    double othersBytesPerNs;

    /** By what share the rates of the single links differ from those of their previous epoch, on average. */
    double variation;

    void set(Epoch other) {
        streams = other.streams;
        links = other.links;
        variation = other.variation;
        bytesPerNs = other.bytesPerNs;
        othersBytesPerNs = other.othersBytesPerNs;
    }

    @Override
    public String toString() {
        return (long) (bytesPerNs * 8000) + " Mbit/s with " + streams + " streams on each of " + links + " links";
    }

    /** What the peers lose from other senders is no gain: those would only answer with more streams of their own. */
    double gainOver(Epoch fewer) {
        return (bytesPerNs - Math.max(0, fewer.othersBytesPerNs - othersBytesPerNs)) / fewer.bytesPerNs;
    }
}
