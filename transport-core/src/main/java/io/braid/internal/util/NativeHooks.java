package io.braid.internal.util;

import org.jspecify.annotations.Nullable;

/** What a native host needs to hear from the transport, and what it lends it. In a plain JVM the hooks do nothing. */
public class NativeHooks {
    /** The C library's {@code recv}, which here returns a negated {@code errno} on failure. */
    public interface Recv {
        int call(int socket, long address, int length, int flags);
    }

    private static volatile NativeHooks current = new NativeHooks();

    protected NativeHooks() {}

    public static NativeHooks current() {
        return current;
    }

    /** Must come before the first engine is opened. */
    public static void install(NativeHooks hooks) {
        current = hooks;
    }

    /** Each of Braid's threads calls this first thing after it has slept, and about once a millisecond while awake. */
    public void onThreadAwake() {}

    /** A socket or pipe now exists that a forked child must not keep open. */
    public void descriptorOpened(int descriptor) {}

    /** Comes just before the descriptor is closed. */
    public void descriptorClosing(int descriptor) {}

    /** A way to {@code recv} that is quicker than JNA's, if the host has one. */
    public @Nullable Recv recv() {
        return null;
    }
}
