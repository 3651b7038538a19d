package io.braid;

/** The peer died, went silent for too long, refused the link or closed it. Other links still work. */
public class PeerLostException extends BraidException {
    private static final long serialVersionUID = 1L;

    /** Creates the failure. */
    public PeerLostException(String message) {
        super(message);
    }
}
