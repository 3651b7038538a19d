package io.braid.internal.nccl;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.UsageException;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import org.jspecify.annotations.Nullable;

/** The numbers that go back to the C shim, as jni_bridge.h defines them. Errors are NCCL's results, negated. */
final class ResultCodes {
    static final long NOTHING = 1;
    static final long FIRST_VALUE = 2;
    static final long FINISHED = 1L << 62;
    static final long SYSTEM_ERROR = -2;
    static final long INTERNAL_ERROR = -3;
    static final long INVALID_ARGUMENT = -4;
    static final long INVALID_USAGE = -5;
    static final long REMOTE_ERROR = -6;

    private ResultCodes() {}

    static long idOrNothing(@Nullable Resource resource) {
        return resource == null ? NOTHING : resource.id();
    }

    static long of(RuntimeException failure) {
        if (failure instanceof UsageException) {
            return INVALID_USAGE;
        }
        if (failure instanceof PeerLostException) {
            return REMOTE_ERROR;
        }
        return failure instanceof BraidException ? SYSTEM_ERROR : INTERNAL_ERROR;
    }

    /** Logs the failure, which NCCL then shows as its last error, and returns its result. */
    static long warn(String call, RuntimeException failure) {
        String cause = failure instanceof BraidException
                ? failure.getMessage()
                : Exceptions.withOrigin(failure) + ", which is a bug in Braid";
        Log.warn(call + " failed: " + cause);
        return of(failure);
    }
}
