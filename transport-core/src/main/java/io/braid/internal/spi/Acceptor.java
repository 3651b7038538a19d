package io.braid.internal.spi;

import io.braid.internal.util.Wakeup;
import org.jspecify.annotations.Nullable;

/** Admits any number of links that show its address, until it is closed. Holds no descriptor of its own. */
public interface Acceptor extends AutoCloseable {
    /** The longest address. It leaves 16 bytes of NCCL's 128-byte handle to the plugin. */
    int MAX_ADDRESS_BYTES = 112;

    /** What a peer passes to {@link Engine#connect}. It holds a secret token. */
    byte[] address();

    /**
     * The receiving end of the next link, or null if none is waiting.
     *
     * @throws io.braid.BraidException if peers cannot be admitted, as when descriptors have run out or settings disagree
     */
    @Nullable
    Channel accept();

    /** Signals {@code wakeup} once, as soon as {@link #accept} has something to report, which may be at once. */
    void signalOnProgress(Wakeup wakeup);

    /** Stops admitting, and closes the links that nobody accepted. Accepted links live on. */
    @Override
    void close();
}
