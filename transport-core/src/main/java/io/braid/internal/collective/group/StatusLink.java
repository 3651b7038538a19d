package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.PeerLostException;
import io.braid.internal.collective.progress.LinkRouter;
import io.braid.internal.collective.progress.PeerLinks;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The links that carry {@link StatusMessage}s to and from one other process. Only the latest message waits to be sent,
 * and a link that breaks is dialled again for the next. For the failure detector's thread.
 */
final class StatusLink {
    /** What happens on the links. */
    interface Events {
        void onMessage(StatusLink link, StatusMessage message);

        /** The link from the peer has broken, or the one to it while there is no other. */
        void onBroken(StatusLink link, BraidException fault, boolean incoming);

        /** A new link has failed before the peer timeout could end it, so nobody listens at the address. */
        void onRefused(StatusLink link);
    }

    private static final Duration REDIAL_PAUSE = Duration.ofMillis(200);

    final int id;

    /** The epoch of the view that the peer has said it left, or -1. */
    int leftEpoch = -1;

    /** What the end of these links means, if the peer has said that it is exiting from the present view. */
    StatusMessage.@Nullable Departure announcedExit;

    private final byte[] address;
    private final LinkRouter router;
    private final ByteBuffer header;
    private final Duration peerTimeout;
    private final Events events;
    private final Wakeup news;

    private String label = "";
    private @Nullable Channel in;
    private @Nullable Channel out;
    private @Nullable ByteBuffer received;
    private @Nullable ByteBuffer sent;
    private @Nullable StatusMessage unsent;
    private boolean receiving;
    private boolean sending;
    private boolean admitted;
    private long usedNs;
    private Deadline redial = Deadline.after(Duration.ZERO);
    private Deadline timesOut = Deadline.NEVER;

    /** @param peerTimeout zero for never */
    StatusLink(
            int id,
            byte[] address,
            LinkRouter router,
            ByteBuffer header,
            Duration peerTimeout,
            Events events,
            Wakeup wakeup) {
        this.id = id;
        this.address = address;
        this.router = router;
        this.header = header;
        this.peerTimeout = peerTimeout.isZero() ? Deadline.LONGEST : peerTimeout;
        this.events = events;
        this.news = wakeup.child();
    }

    void label(String name) {
        label = name;
        for (Channel channel : new Channel[] {in, out}) {
            if (channel != null) {
                channel.labelPeer(label, LinkRole.FAILURE_DETECTION);
            }
        }
    }

    /** Takes over a link from the peer, which has given up any earlier one. */
    void accept(Channel channel) {
        closeIncoming();
        in = channel;
        channel.keepReachable(this);
        label(label);
        news.signal();
    }

    void send(StatusMessage message) {
        unsent = message;
        usedNs = System.nanoTime();
        news.signal();
    }

    /** Does what the links have news for. */
    void serve() {
        if (news.consume()) {
            receive();
            transmit();
        } else if (out == null && unsent != null) {
            transmit();
        }
    }

    /** How long {@link #serve} can wait if nothing signals. */
    long timerNs() {
        return out == null && unsent != null ? redial.remainingNs() : Wakeup.NO_TIMER_NS;
    }

    boolean hasIncoming() {
        return in != null;
    }

    boolean isUnused() {
        return in == null && out == null && unsent == null;
    }

    /** Whether nothing is left that the peer still waits for. */
    boolean isFlushed() {
        return unsent == null && (out == null || !sending);
    }

    /** How long ago the outgoing link was last used, or -1 if there is none. */
    long idleNs() {
        return out == null ? -1 : System.nanoTime() - usedNs;
    }

    void closeOutgoing() {
        if (out != null) {
            out.close();
        }
        out = null;
        unsent = null;
    }

    void closeIncoming() {
        if (in != null) {
            in.close();
        }
        in = null;
        receiving = false;
    }

    private void receive() {
        for (StatusMessage message; (message = nextMessage()) != null; ) {
            events.onMessage(this, message);
        }
    }

    private @Nullable StatusMessage nextMessage() {
        Channel channel = in;
        if (channel == null) {
            return null;
        }
        try {
            if (!receiving) {
                received = withRoom(received);
                channel.post(Memory.addressOf(received), received.capacity());
                receiving = true;
            }
            long sizeBytes = channel.poll();
            if (sizeBytes == Channel.PENDING) {
                channel.signalOnProgress(news);
                return null;
            }
            receiving = false;
            return StatusMessage.read(Objects.requireNonNull(received).limit((int) sizeBytes));
        } catch (BraidException e) {
            closeIncoming();
            events.onBroken(this, e, true);
            return null;
        }
    }

    /** Nothing is posted before the peer has admitted the link, as an exit would wait for it. */
    private void transmit() {
        try {
            Channel channel = out == null && unsent != null && redial.passed() ? dial() : out;
            if (channel == null) {
                return;
            }
            if (!admitted) {
                channel.signalOnProgress(news);
                admitted = channel.isConnected();
            }
            while (admitted && !(sending &= channel.poll() == Channel.PENDING) && unsent != null) {
                sent = withRoom(sent);
                unsent.write(sent);
                channel.post(Memory.addressOf(sent), sent.position());
                unsent = null;
                sending = true;
            }
            if (admitted) {
                channel.signalOnProgress(news);
            }
        } catch (BraidException e) {
            onOutgoingFault(e);
        }
    }

    private Channel dial() {
        redial = Deadline.after(REDIAL_PAUSE);
        timesOut = Deadline.after(peerTimeout);
        admitted = false;
        sending = true;
        Channel channel = router.connect(address, header, this);
        out = channel;
        label(label);
        return channel;
    }

    private void onOutgoingFault(BraidException fault) {
        StatusMessage again = admitted ? unsent : null;
        closeOutgoing();
        unsent = again;
        // A peer that has left says so before it closes its port.
        receive();
        // A process that ends takes all its links with it, and a firewall or a full listener may refuse only new ones.
        if (in == null) {
            events.onBroken(this, fault, false);
            if (!admitted && fault instanceof PeerLostException && !timesOut.passed()) {
                events.onRefused(this);
            }
        }
    }

    private ByteBuffer withRoom(@Nullable ByteBuffer buffer) {
        int neededBytes = StatusMessage.maxBytes(router.idLimit());
        return buffer == null || buffer.capacity() < neededBytes ? PeerLinks.nativeBuffer(neededBytes) : buffer.clear();
    }
}
