package io.braid.collective;

import io.braid.PeerLostException;

/** A rank died, went silent for too long or left early. The others can go on with {@link Communicator#shrink}. */
public final class RankLostException extends PeerLostException {
    private static final long serialVersionUID = 1L;

    private final int rank;

    /** Creates the failure. */
    public RankLostException(int rank, String message) {
        super(message);
        this.rank = rank;
    }

    /** The lost rank, as numbered in the communicator that threw. */
    public int rank() {
        return rank;
    }
}
