package io.braid.internal.aeron;

import io.aeron.AeronCounters;
import io.aeron.Image;
import io.aeron.Subscription;
import io.aeron.logbuffer.ControlledFragmentHandler;
import io.aeron.logbuffer.Header;
import io.braid.BraidException;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.util.Memory;
import java.util.Objects;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.status.CountersReader;
import org.jspecify.annotations.Nullable;

/** Copies chunks from a subscription to their place. Without a receive they stay put, which holds the sender back. */
final class AeronReceiver extends AeronDataPath implements ControlledFragmentHandler {
    private final Subscription subscription;
    private final AeronPathAddress pathAddress;
    private @Nullable Image image;
    private long messageBytes;

    /** Set by a message that does not fit, after which nothing is copied. */
    private boolean stopped;

    AeronReceiver(EmbeddedMediaDriver driver, Device device, AeronPathAddress wanted, boolean ipc) {
        super(driver);
        String channel = (ipc ? "aeron:ipc?" : udpChannel(device.address(), device, wanted.port()) + "|")
                + "session-id=" + wanted.sessionId();
        subscription = locked("subscribe", () -> driver.local.aeron.addSubscription(channel, wanted.streamId()));
        int port = ipc ? 0 : locked("bind a UDP port", this::boundPort);
        pathAddress = new AeronPathAddress(
                wanted.directory(),
                wanted.host(),
                wanted.address(),
                port,
                wanted.streamId(),
                wanted.sessionId(),
                wanted.termBytes(),
                wanted.mtuBytes());
    }

    private int boundPort() {
        driver.work();
        String endpoint = subscription.resolvedEndpoint();
        if (endpoint == null) {
            subscription.close();
            throw new BraidException("Aeron cannot bind a UDP port (" + driver.lastError() + "): check ulimit -n");
        }
        return Integer.parseInt(endpoint.substring(endpoint.lastIndexOf(':') + 1));
    }

    @Override
    public byte[] address() {
        return pathAddress.encode();
    }

    @Override
    public void connect(byte[] receiverAddress) {
        throw new UnsupportedOperationException("only a sender connects");
    }

    @Override
    public boolean isReady() {
        return image != null;
    }

    @Override
    public String route() {
        return pathAddress.isIpc() ? "ipc" : "udp";
    }

    @Override
    boolean move() {
        driver.work();
        if (image == null && subscription.imageCount() > 0) {
            image = subscription.imageAtIndex(0);
        }
        if (image == null) {
            return false;
        }
        if (image.isClosed() && fault == null) {
            fault = "Aeron has given up on the sender";
        }
        return copied < submitted && image.controlledPoll(this, MAX_CHUNKS) > 0;
    }

    @Override
    public Action onFragment(DirectBuffer buffer, int offset, int chunkBytes, Header header) {
        if (stopped) {
            return Action.ABORT;
        }
        int slot = slot(copied);
        messageBytes = offsetBytes == 0 ? header.reservedValue() : messageBytes;
        // UDP is not authenticated, so no size from a frame is trusted.
        if (header.reservedValue() != messageBytes || messageBytes < 0 || chunkBytes > messageBytes - offsetBytes) {
            fault = "a chunk of " + chunkBytes + " bytes does not belong to the message in progress";
            stopped = true;
            return Action.ABORT;
        }
        stopped = messageBytes > sizesBytes[slot];
        if (!stopped) {
            Memory.copy(buffer.addressOffset() + offset, addresses[slot] + offsetBytes, chunkBytes);
            offsetBytes += chunkBytes;
        }
        if (stopped || offsetBytes == messageBytes) {
            sizesBytes[slot] = messageBytes;
            offsetBytes = 0;
            copied++;
        }
        return copied == submitted ? Action.BREAK : Action.CONTINUE;
    }

    @Override
    public long pollCompletion() {
        return completed == copied ? Channel.PENDING : sizesBytes[slot(completed++)];
    }

    @Override
    public long mark() {
        throw new UnsupportedOperationException("only a sender marks");
    }

    @Override
    public boolean hasArrived(long mark) {
        return pathAddress.isIpc()
                || mark == 0
                || locked("read its counters", () -> image != null && received() >= mark);
    }

    /** The position up to which no datagram is missing. */
    private long received() {
        Image known = Objects.requireNonNull(image);
        CountersReader counters = driver.local.aeron.countersReader();
        int id = counters.findByTypeIdAndRegistrationId(
                AeronCounters.DRIVER_RECEIVER_POS_TYPE_ID, known.correlationId());
        return id == CountersReader.NULL_COUNTER_ID ? known.position() : counters.getCounterValue(id);
    }

    @Override
    void release() {
        subscription.close();
    }
}
