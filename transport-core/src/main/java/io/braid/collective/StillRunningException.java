package io.braid.collective;

import io.braid.WaitTimeoutException;

/**
 * {@link Operation#await(java.time.Duration)} ran out of time. The operation goes on, and can be awaited again. Any
 * other {@link WaitTimeoutException} from a communicator means that it has ended.
 */
public final class StillRunningException extends WaitTimeoutException {
    private static final long serialVersionUID = 1L;

    /** Creates the failure. */
    public StillRunningException(String message) {
        super(message);
    }
}
