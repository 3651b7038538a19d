package io.braid.internal.nccl;

import io.braid.internal.os.Libc;
import io.braid.internal.os.LibcLoader;
import io.braid.internal.spi.Device;
import io.braid.internal.util.Log;
import io.braid.internal.util.NativeHooks;
import java.lang.System.Logger.Level;
import java.nio.charset.StandardCharsets;
import java.util.Objects;

/** What the C shim does for Java. jni_natives.c registers the native methods. */
final class NativeMethods implements Libc {
    // The levels of log.h.
    private static final int DETAIL = 0;
    private static final int INFO = 1;
    private static final int WARNING = 2;
    private static final int START_FAILURE = 3;

    /** What NCCL assumes for an interface that does not tell. */
    private static final int DEFAULT_SPEED_MBPS = 10_000;

    private NativeMethods() {}

    /** Sends the transport's log lines, wake-ups, descriptors and system calls to the shim. */
    static void install() {
        ShimHooks hooks = new ShimHooks();
        Log.redirect(hooks);
        NativeHooks.install(hooks);
        LibcLoader.install(new NativeMethods());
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

    static native void setLinger(long lengthNs);

    private static native void guardFaults();

    private static native void descriptorOpened(int descriptor);

    private static native void descriptorClosing(int descriptor);

    @Override
    public native long send(int socket, long address, long length, int flags);

    @Override
    public native long recv(int socket, long address, long length, int flags);

    @Override
    public native long recvmsg(int socket, long message, int flags);

    @Override
    public native long pipe2(long ends, int flags);

    @Override
    public native long fcntl(int descriptor, int command, long argument);

    @Override
    public native long vmsplice(int pipe, long iovec, long count, int flags);

    @Override
    public native long splice(int from, int to, long length, int flags);

    @Override
    public native long close(int descriptor);

    @Override
    public native long schedSetAffinity(long maskBytes, long mask);

    private static final class ShimHooks extends NativeHooks implements Log.Sink {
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
    }
}
