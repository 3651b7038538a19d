package io.braid.collective;

import io.braid.UsageException;

/**
 * The ranks made calls that do not match, or have different settings. Unlike any other {@link UsageException}, it
 * ends the communicator on all ranks.
 */
public final class RankMismatchException extends UsageException {
    private static final long serialVersionUID = 1L;

    /** Creates the failure. */
    public RankMismatchException(String message) {
        super(message);
    }
}
