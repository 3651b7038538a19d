package io.braid.collective;

import io.braid.UsageException;

public final class RankMismatchException extends UsageException {
    public RankMismatchException(String a) {
        super(a);
    }
}
