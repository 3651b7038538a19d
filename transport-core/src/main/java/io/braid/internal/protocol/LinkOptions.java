package io.braid.internal.protocol;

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
        boolean checked) {

    private static final long MAX_HEARTBEAT_NS = 10_000_000_000L;

    /** How often this end needs to hear from its peer. */
    public long heartbeatNs() {
        return peerTimeoutNs == 0 ? MAX_HEARTBEAT_NS : Math.min(MAX_HEARTBEAT_NS, peerTimeoutNs / 4);
    }
}
