package io.braid;

public final class Transport implements AutoCloseable {
    private Transport() {}
    public static Transport open() { throw null; }
    public static Transport open(Settings a) { throw null; }
    public Listener listen() { throw null; }
    public Link connect(Address a) { throw null; }
    public void close() { throw null; }
}
