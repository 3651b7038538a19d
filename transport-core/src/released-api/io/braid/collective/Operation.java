package io.braid.collective;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

public final class Operation {
    private Operation() {}
    public boolean poll() { throw null; }
    public void await() { throw null; }
    public void await(Duration a) { throw null; }
    public CompletableFuture<Void> toCompletableFuture() { throw null; }
    public String toString() { throw null; }
}
