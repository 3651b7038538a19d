package io.braid;

import java.time.Duration;
import java.util.Optional;

public final class Listener implements AutoCloseable {
    private Listener() {}
    public Address address() { throw null; }
    public Optional<Link> tryAccept() { throw null; }
    public Link accept(Duration a) { throw null; }
    public void close() { throw null; }
}
