package io.braid;

import java.nio.ByteBuffer;

public final class Link implements AutoCloseable {
    private Link() {}
    public boolean isConnected() { throw null; }
    public Request send(ByteBuffer a) { throw null; }
    public Request send(long a, long b) { throw null; }
    public Request receive(ByteBuffer a) { throw null; }
    public Request receive(long a, long b) { throw null; }
    public void close() { throw null; }
    public String toString() { throw null; }
}
