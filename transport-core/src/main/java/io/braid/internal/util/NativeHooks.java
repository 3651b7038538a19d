package io.braid.internal.util;

/** What a native host needs to hear from the transport. In a plain JVM the hooks do nothing. */
public class NativeHooks {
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
}
