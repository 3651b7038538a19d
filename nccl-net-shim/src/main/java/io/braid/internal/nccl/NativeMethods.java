package io.braid.internal.nccl;

import io.braid.internal.spi.Device;
import io.braid.internal.util.Log;
import io.braid.internal.util.NativeHooks;
import java.lang.System.Logger.Level;
import java.nio.charset.StandardCharsets;
import java.util.Objects;

/** What the C shim does for Java. jni_natives.c registers the native methods. */
final class NativeMethods {
    // The levels of log.h.
    private static final int DETAIL = 0;
    private static final int INFO = 1;
    private static final int WARNING = 2;
    private static final int START_FAILURE = 3;

    /** What NCCL assumes for an interface that does not tell. */
    private static final int DEFAULT_SPEED_MBPS = 10_000;

    private NativeMethods() {}

    /** Sends the transport's log lines, wake-ups and descriptors to the shim. */
    static void install() {
        ShimHooks hooks = new ShimHooks();
        Log.redirect(hooks);
        NativeHooks.install(hooks);
    }

    static void logStartFailure(String line) {
        log(START_FAILURE, utf8(line));
    }

    /** Devices are described in the order of their indexes. */
    static void describe(int index, Device device) {
        describeDevice(
                index,
                utf8(device.name()),
                utf8(Objects.requireNonNullElse(device.pciPath(), "")),
                device.speedMbps() > 0 ? device.speedMbps() : DEFAULT_SPEED_MBPS);
    }

    private static byte[] utf8(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    private static native void log(int level, byte[] line);

    private static native void describeDevice(int index, byte[] name, byte[] pciPath, int speedMbps);

    private static native void guardFaults();

    private static native void descriptorOpened(int descriptor);

    private static native void descriptorClosing(int descriptor);

    private static native int recv(int socket, long address, int length, int flags);

    private static final class ShimHooks extends NativeHooks implements Log.Sink, NativeHooks.Recv {
        @Override
        public void write(Level level, String line) {
            boolean warning = level.getSeverity() >= Level.WARNING.getSeverity();
            log(warning ? WARNING : level == Level.INFO ? INFO : DETAIL, utf8(line));
        }

        @Override
        public void onThreadAwake() {
            guardFaults();
        }

        @Override
        public void descriptorOpened(int descriptor) {
            NativeMethods.descriptorOpened(descriptor);
        }

        @Override
        public void descriptorClosing(int descriptor) {
            NativeMethods.descriptorClosing(descriptor);
        }

        @Override
        public Recv recv() {
            return this;
        }

        @Override
        public int call(int socket, long address, int length, int flags) {
            return NativeMethods.recv(socket, address, length, flags);
        }
    }
}
