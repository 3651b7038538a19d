package io.braid;

public class PeerLostException extends BraidException {
    public PeerLostException(String a) {
        super(a);
    }
}
