package io.braid.internal.protocol.count;

/**
 * What an interface carried with some streams on each link.
 *
 * @param flowBytesPerNs that of one of this process's streams, while its link is loaded
 * @param othersBytesPerNs what the links' peers received meanwhile from other senders
 * @param isShared whether a third or more was sent by other processes
 */
record Throughput(int streams, double bytesPerNs, double flowBytesPerNs, double othersBytesPerNs, boolean isShared) {
    static final Throughput NONE = new Throughput(1, 0, 0, 0, false);

    double linkBytesPerNs() {
        return streams * flowBytesPerNs;
    }

    /** Whether the peers received most of their data from this interface, so that no other sender held it back. */
    boolean isAlone() {
        return othersBytesPerNs < bytesPerNs;
    }

    @Override
    public String toString() {
        return (long) (bytesPerNs * 8000) + " Mbit/s with " + streams + " streams a link";
    }
}
