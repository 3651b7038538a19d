package io.braid;

import org.jspecify.annotations.Nullable;

/** Any failure that Braid reports. The message names the cause and, where there is one, the cure. */
public class BraidException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Creates a failure with no underlying cause. */
    public BraidException(String message) {
        super(message);
    }

    /** Creates a failure that {@code cause} brought about. */
    public BraidException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
