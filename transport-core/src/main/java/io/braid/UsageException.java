package io.braid;

/** A setting, an argument or the order of calls is wrong. Trying again unchanged will not help. */
public class UsageException extends BraidException {
    private static final long serialVersionUID = 1L;

    /** Creates the failure. */
    public UsageException(String message) {
        super(message);
    }
}
