package io.braid.internal.backend;

import io.braid.internal.spi.Device;
import java.util.List;

/** A library other than Braid's TCP that moves messages. Thread-safe; its failures are BraidExceptions. */
public interface Backend extends AutoCloseable {
    /** What {@link #pin} returns when nothing had to be pinned. */
    long UNPINNED = 0;

    /**
     * What was really loaded.
     *
     * @param file the library's path, or the folder of a backend that has no native library
     */
    record Description(String file, String version, List<String> transports, List<String> devices) {
        @Override
        public String toString() {
            return version + " (" + file + "), transports " + String.join(",", transports) + ", devices "
                    + String.join(",", devices);
        }
    }

    Description describe();

    /** Whether it copies each payload in user space. */
    boolean copies();

    /** Makes the sending end of a pipe, to be joined through {@link Pipe#connect}. */
    Pipe openSender(Device device);

    /** Makes the receiving end for the sender with this {@link Pipe#address}. */
    Pipe openReceiver(Device device, byte[] senderAddress);

    /** Prepares memory for many messages, once however many links ask. Each call is paired with an {@link #unpin}. */
    default long pin(long address, long sizeBytes) {
        return UNPINNED;
    }

    default void unpin(long address, long sizeBytes) {}

    /** Does the work that belongs to no one pipe; called at least ten times a second. */
    default void tick() {}

    /** Removes whatever would outlive the process. Open pipes keep working. */
    default void removeFiles() {}

    /** Comes after every pipe was closed. Never throws. */
    @Override
    void close();
}
