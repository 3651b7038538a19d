package io.braid.internal.bridge.link;

import io.braid.internal.bridge.path.DataPathFactory;
import io.braid.internal.bridge.progress.BackgroundCloser;
import io.braid.internal.bridge.progress.ProgressAgent;
import io.braid.internal.spi.CloseBudget;

/**
 * What the handshakes and links of one engine share.
 *
 * @param mayFallBack whether a link that the backend cannot carry stays on TCP, or fails
 * @param setupTimeoutNs for each stage of a handshake; 0 for no limit
 * @param peerTimeoutNs 0 for no limit
 */
public record BridgeContext(
        DataPathFactory backend,
        ProgressAgent progress,
        BackgroundCloser closer,
        BridgedLinks links,
        CloseBudget closeBudget,
        boolean mayFallBack,
        long setupTimeoutNs,
        long peerTimeoutNs) {}
