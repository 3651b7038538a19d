package io.braid.internal.bridge.link;

import io.braid.BraidException;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import java.time.Duration;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * The two TCP links, one each way, over which the ends of a bridged link agree on its start and its end. A receive is
 * always posted, so that TCP reports a peer that died, froze or left. One thread at a time.
 */
public final class ControlConnection {
    private static final Duration FLUSH_TIMEOUT = Duration.ofSeconds(1);

    private final ArrayDeque<Long> sending = new ArrayDeque<>(4);
    private @Nullable Channel in;
    private @Nullable Channel out;
    private long receiveBuffer;
    private boolean receivePosted;

    public void receiveFrom(Channel link) {
        in = link;
    }

    public void sendOver(Channel link) {
        out = link;
    }

    /** A broken link drops the message: its peer is gone, which {@link #receive} reports. */
    public void send(ControlMessage message) {
        if (out == null) {
            return;
        }
        byte[] bytes = message.encode();
        long address = Memory.copyOf(bytes);
        try {
            out.post(address, bytes.length);
            sending.add(address);
        } catch (BraidException e) {
            Memory.free(address);
        }
        isFlushed();
    }

    /** Whether no send is open any more. */
    public boolean isFlushed() {
        try {
            while (out != null && !sending.isEmpty() && out.poll() != Channel.PENDING) {
                Memory.free(sending.remove());
            }
        } catch (BraidException e) {
            freeSends();
        }
        return sending.isEmpty();
    }

    /**
     * The next message, or null if none has come.
     *
     * @throws BraidException if the peer is gone
     */
    public @Nullable ControlMessage receive() {
        isFlushed();
        if (in == null) {
            return null;
        }
        if (!receivePosted) {
            receiveBuffer = receiveBuffer == 0 ? Memory.allocate(ControlMessage.MAX_BYTES) : receiveBuffer;
            in.post(receiveBuffer, ControlMessage.MAX_BYTES);
            receivePosted = true;
        }
        long sizeBytes = in.poll();
        if (sizeBytes == Channel.PENDING) {
            return null;
        }
        receivePosted = false;
        return ControlMessage.decode(Memory.getBytes(receiveBuffer, (int) sizeBytes));
    }

    /** Signals {@code waiter} when {@link #receive}, which has just returned null, has something to report. */
    public void signalOnProgress(Wakeup waiter) {
        if (in != null && receivePosted) {
            in.signalOnProgress(waiter);
        }
    }

    /** Gives up {@code link}, which has no request open, so that it can carry the caller's data. */
    public void release(Channel link) {
        in = in == link ? null : in;
        out = out == link ? null : out;
    }

    /** Closes both links once the last message has left. That may take a second or two if the peer is frozen. */
    public void close() {
        Deadline deadline = Deadline.after(FLUSH_TIMEOUT);
        try (Wakeup wakeup = new Wakeup()) {
            while (out != null && !isFlushed()) {
                out.signalOnProgress(wakeup);
                if (!wakeup.await(deadline) || deadline.passed()) {
                    break;
                }
            }
        }
        if (out != null) {
            out.close();
        }
        if (in != null) {
            in.close();
        }
        freeSends();
        Memory.free(receiveBuffer);
        receiveBuffer = 0;
    }

    private void freeSends() {
        while (!sending.isEmpty()) {
            Memory.free(sending.remove());
        }
    }
}
