package io.braid.collective;

import io.braid.PeerLostException;

public final class RankLostException extends PeerLostException {
    public RankLostException(int a, String b) {
        super(b);
    }
    public int rank() { throw null; }
}
