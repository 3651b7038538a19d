package io.braid.internal.os;

import io.braid.internal.util.Log;
import org.jspecify.annotations.Nullable;

/** Finds the process's {@link Libc}, once: the NCCL shim's, or else JNA's. */
public final class LibcLoader {
    private static @Nullable Libc libc;
    private static boolean chosen;

    private LibcLoader() {}

    /** Must come before the first engine is opened. It spares the plugin's start the loading of JNA. */
    public static synchronized void install(Libc fromHost) {
        libc = fromHost;
        chosen = true;
    }

    /** Null where there is none. */
    public static synchronized @Nullable Libc load() {
        if (!chosen) {
            chosen = true;
            try {
                libc = JnaLibc.load();
            } catch (LinkageError | RuntimeException e) {
                Log.info("JNA cannot load (" + e + "), so sends are copied by the kernel and threads are not pinned");
            }
        }
        return libc;
    }
}
