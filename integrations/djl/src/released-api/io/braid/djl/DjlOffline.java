package io.braid.djl;

public final class DjlOffline {
    private DjlOffline() {}
    public static void enable() { throw null; }
}
