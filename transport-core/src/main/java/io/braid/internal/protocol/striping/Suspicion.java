package io.braid.internal.protocol.striping;

/**
 * Tells a stream's fault from a peer's pause. The stream is to blame only if the peer has been heard since it fell under
 * suspicion, and has then had time to answer on this stream too.
 */
final class Suspicion {
    private enum State {
        NONE,
        RAISED,
        PEER_HEARD
    }

    private State state = State.NONE;
    private long changedNs;

    boolean isRaised() {
        return state != State.NONE;
    }

    void raise(long nowNs) {
        state = State.RAISED;
        changedNs = nowNs;
    }

    void clear() {
        state = State.NONE;
    }

    boolean isConfirmed(long heardNs, long graceNs, long nowNs) {
        if (state == State.RAISED && heardNs - changedNs > 0) {
            state = State.PEER_HEARD;
            changedNs = nowNs;
        }
        return state == State.PEER_HEARD && nowNs - changedNs >= graceNs;
    }
}
