package io.braid;

/** A wait ran out of time. A request that was waited for stays open, and its buffer stays borrowed. */
public class WaitTimeoutException extends BraidException {
    private static final long serialVersionUID = 1L;

    /** Creates the failure. */
    public WaitTimeoutException(String message) {
        super(message);
    }
}
