package io.braid.collective;

import io.braid.WaitTimeoutException;

public final class StillRunningException extends WaitTimeoutException {
    public StillRunningException(String a) {
        super(a);
    }
}
