package io.braid.internal.bridge.progress;

import io.braid.BraidException;
import io.braid.internal.util.Wakeup;

/** A listener, a handshake or a link, as the {@link ProgressAgent} runs it. */
public interface ProgressTask {
    /** When a task needs its next step, from the latest to the soonest. A signal or a timeout always brings one. */
    enum NextStep {
        NEVER,
        ON_SIGNAL,
        /** At the backend's next tick. */
        ON_TICK,
        /** After the longest pause between two polls. */
        POLL_SLOWLY,
        /** After a pause that grows while nothing moves. */
        POLL,
        /** It has just moved something. */
        AT_ONCE
    }

    /** Its own, from {@link ProgressAgent#newWakeup}. The agent takes the signal before the step. */
    Wakeup wakeup();

    /** Does what can be done without waiting, and asks what it waits for to signal its {@link #wakeup}. */
    NextStep step(long nowNs);

    /** How long it may go without a step. */
    default long timeoutNs(long nowNs) {
        return Long.MAX_VALUE;
    }

    /** Fails it and wakes whoever waits for it, as it gets no further step. */
    void abort(BraidException cause);
}
