package io.braid.internal.ucx;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import io.braid.BraidException;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The few functions of the C library that loading and questioning UCX needs. */
final class UcxLibc {
    static {
        Native.register(UcxLibc.class, NativeLibrary.getProcess());
    }

    private UcxLibc() {}

    /** What {@code printer} writes to the {@code FILE*} that it is given. */
    static String capture(LongConsumer printer) {
        try (NativeStruct call = new NativeStruct(0)) {
            long stream = open_memstream(call.out, call.secondOut);
            if (stream == 0) {
                throw new BraidException("no memory is left for UCX's description of itself");
            }
            printer.accept(stream);
            fclose(stream);
            String text = new Pointer(call.result()).getString(0);
            free(call.result());
            return text;
        }
    }

    static native @Nullable String getenv(String name);

    static native int setenv(String name, String value, int overwrite);

    static native int unsetenv(String name);

    static native int sigaction(int signal, long action, long previousOut);

    private static native long open_memstream(long bufferOut, long sizeOut);

    private static native int fclose(long stream);

    private static native void free(long address);
}
