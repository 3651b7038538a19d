package io.braid;

import java.time.Duration;

public final class Request {
    private Request() {}
    public boolean poll() { throw null; }
    public long await() { throw null; }
    public long await(Duration a) { throw null; }
    public long size() { throw null; }
}
