package io.braid.internal.bridge.path;

import io.braid.internal.backend.Backend;
import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.spi.Device;

/** A backend as the bridge uses it. Thread-safe; its failures are BraidExceptions. */
public interface DataPathFactory extends Backend {
    /** The memory handle of memory that needs no registration, or has none. */
    long UNREGISTERED = 0;

    Kind kind();

    /** Whether it copies each payload in user space. */
    boolean copies();

    /** Makes the sending end of a path, to be joined through {@link DataPath#connect}. */
    DataPath openSender(Device device);

    /** Makes the receiving end for the sender with this {@link DataPath#address}. */
    DataPath openReceiver(Device device, byte[] senderAddress);

    /**
     * Prepares memory for many messages, once however many links ask, and returns its handle. Each call is paired with
     * a {@link #deregister}.
     */
    default long register(long address, long sizeBytes) {
        return UNREGISTERED;
    }

    default void deregister(long address, long sizeBytes) {}

    /**
     * The longest time between two {@link #tick}s, and between two turns of a path with no open request. Neither
     * library has a thread of its own here, so only then does an idle end answer its peer or notice a fault.
     */
    default long tickIntervalNs() {
        return 100_000_000;
    }

    /** Does the work that belongs to no one path. */
    default void tick() {}

    /** Removes whatever would outlive the process. Open paths keep working. */
    default void removeFiles() {}
}
