package io.braid.internal.protocol;

import io.braid.internal.codec.CodingPolicy;

/**
 * The settings that the protocol obeys.
 *
 * @param peerTimeoutNs 0 for never
 * @param zeroCopyFromBytes chunks of at least this size are offered for sending without a copy
 * @param hasWorkers other threads serve the streams that are not primary, so bulk data should prefer those
 * @param checked frames carry checksums, which they need unless TLS protects them
 */
public record LinkOptions(
        long peerTimeoutNs,
        int inlineBytes,
        int maxChunkBytes,
        long zeroCopyFromBytes,
        boolean hasWorkers,
        boolean checked,
        CodingPolicy.Mode compression) {

    private static final long MAX_HEARTBEAT_NS = 10_000_000_000L;

    /** Within a host the cores are the wire, so it leaves no time over. */
    public LinkOptions withinHost() {
        return compression != CodingPolicy.Mode.IN_SPARE_TIME
                ? this
                : new LinkOptions(
                        peerTimeoutNs,
                        inlineBytes,
                        maxChunkBytes,
                        zeroCopyFromBytes,
                        hasWorkers,
                        checked,
                        CodingPolicy.Mode.NEVER);
    }

    /** How often this end needs to hear from its peer. */
    public long heartbeatNs() {
        return peerTimeoutNs == 0 ? MAX_HEARTBEAT_NS : Math.min(MAX_HEARTBEAT_NS, peerTimeoutNs / 4);
    }
}
