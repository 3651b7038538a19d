package io.braid.internal.protocol.sweep;

import io.braid.internal.codec.CodingPolicy;
import io.braid.internal.codec.WireRate;
import io.braid.internal.protocol.InStream;
import io.braid.internal.protocol.LinkIo;
import io.braid.internal.protocol.LinkOptions;
import io.braid.internal.protocol.OutStream;
import io.braid.internal.protocol.Receiver;
import io.braid.internal.protocol.Sender;
import io.braid.internal.protocol.count.StreamCount;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Memory;
import java.util.List;

/** The real sender and receiver between two modelled hosts, with callers that keep a window of messages open. */
final class ModelledLink {
    static final int WINDOW_MESSAGES = 8;
    private static final LinkOptions OPTIONS =
            new LinkOptions(0, 32 << 10, 1 << 20, Long.MAX_VALUE, false, false, CodingPolicy.Mode.NEVER);

    /** All messages share it, as nothing reads it. */
    private static final long MEMORY = Memory.allocate(2 << 20);

    final ModelledEnd<OutStream> near;
    private final ModelledEnd<InStream> far;
    private final SwitchedNetwork network;
    private final SwitchedNetwork.Host from;
    private final SwitchedNetwork.Host to;
    private final Sender sender;
    private final Receiver receiver;
    private final int messageBytes;
    private long allowed;
    private long posted;
    private long sent;
    long received;
    int dials;
    Runnable onReceived = () -> {};

    /** @param fixedStreams 0 for Braid's default */
    ModelledLink(
            SwitchedNetwork network,
            SwitchedNetwork.Host from,
            SwitchedNetwork.Host to,
            int messageBytes,
            int fixedStreams) {
        this.network = network;
        this.from = from;
        this.to = to;
        this.messageBytes = messageBytes;
        near = new ModelledEnd<>(network, from, this::dial);
        far = new ModelledEnd<>(network, to, dial -> {});
        StreamCount count = fixedStreams == 0 ? from.controller.join(to.id) : StreamCount.fixed(fixedStreams);
        sender = new Sender(1, near, OPTIONS, List.of(count), new WireRate(), 0);
        receiver = new Receiver(1, far, OPTIONS, to.receivedBytes, 0);
        near.end = sender;
        far.end = receiver;
        near.onProgress = this::send;
        far.onProgress = this::receive;
        for (int i = 0; i < WINDOW_MESSAGES; i++) {
            receiver.post(MEMORY, messageBytes, 0);
        }
        near.serviceSoon();
    }

    /** Lets the sender post messages up to this count. */
    void allow(long messages) {
        allowed = messages;
        send();
    }

    /** Frees the native memory of both ends. */
    void close() {
        near.onProgress = () -> {};
        far.onProgress = () -> {};
        network.crowded = false;
        sender.close();
        receiver.close();
        near.service();
        far.service();
    }

    private void send() {
        while (sender.take() != Channel.PENDING) {
            sent++;
        }
        for (; posted < Math.min(allowed, sent + WINDOW_MESSAGES); posted++) {
            sender.post(MEMORY, messageBytes, network.events.nowNs);
            near.serviceSoon();
        }
    }

    private void receive() {
        while (receiver.take() != Channel.PENDING) {
            received++;
            receiver.post(MEMORY, messageBytes, network.events.nowNs);
            far.serviceSoon();
            onReceived.run();
        }
    }

    /** TCP's handshake takes a round trip, and the greeting another. */
    private void dial(LinkIo.Dial dial) {
        dials++;
        Events events = network.events;
        int route = network.random.nextInt(1 << 16);
        long thereNs = network.latencyNs(from, to);
        long backNs = network.latencyNs(to, from);
        ModelledEnd<?>.Socket[] ends = new ModelledEnd<?>.Socket[2];
        events.at(events.nowNs + 2 * thereNs + backNs, () -> {
            InStream joined = receiver.onJoined(dial.streamId(), dial.primary(), 1, events.nowNs);
            ends[1] = far.new Socket(joined, new TcpModel(network, to, from, route + 1, at -> ends[0].onArrived(at)));
        });
        events.at(events.nowNs + 2 * (thereNs + backNs), () -> {
            OutStream welcomed = sender.onWelcomed(dial, thereNs + backNs, OPTIONS.heartbeatNs(), events.nowNs);
            ends[0] = near.new Socket(welcomed, new TcpModel(network, from, to, route, at -> ends[1].onArrived(at)));
            ends[0].peer = ends[1];
            ends[1].peer = ends[0];
            near.service();
            far.service();
        });
    }
}
