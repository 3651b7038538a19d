package io.braid.internal.bridge;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.backend.BackendNegotiator;
import io.braid.internal.backend.Offer;
import io.braid.internal.bridge.link.BridgeContext;
import io.braid.internal.bridge.link.BridgedChannel;
import io.braid.internal.bridge.link.BridgedLinks;
import io.braid.internal.bridge.path.DataPathFactory;
import io.braid.internal.bridge.progress.BackgroundCloser;
import io.braid.internal.bridge.progress.ProgressAgent;
import io.braid.internal.bridge.setup.BridgingAcceptor;
import io.braid.internal.bridge.setup.SenderHandshake;
import io.braid.internal.config.BackendOptions;
import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.config.Config;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Threads;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** The TCP engine with a backend beside it, to which each link moves if its peer agrees. It owns both. */
public final class BridgeEngine implements Engine {
    /** What TCP gets of a close's second after a frozen peer has used up the linger. */
    private static final Duration TCP_WAIT_AFTER_LINGER = Duration.ofMillis(150);

    private final NegotiatingEngine tcp;
    private final Kind setting;
    private final BridgeContext context;
    private boolean closed;

    public BridgeEngine(Config config, NegotiatingEngine tcp, DataPathFactory backend) {
        this.tcp = tcp;
        this.setting = config.get(BackendOptions.BACKEND);
        this.context = new BridgeContext(
                backend,
                new ProgressAgent(backend),
                new BackgroundCloser(),
                new BridgedLinks(backend.copies()),
                setting == Kind.AUTO,
                config.get(BackendOptions.SETUP_TIMEOUT).toNanos(),
                config.get(TcpOptions.PEER_TIMEOUT).toNanos());
        context.progress().start();
    }

    @Override
    public List<Device> devices() {
        return tcp.devices();
    }

    @Override
    public Acceptor listen(int deviceIndex) {
        BridgingAcceptor acceptor =
                new BridgingAcceptor(context, tcp, deviceIndex, BackendNegotiator.accepting(setting));
        context.progress().add(acceptor);
        return acceptor;
    }

    @Override
    public synchronized Channel connect(int deviceIndex, byte[] address) {
        if (closed) {
            throw new UsageException("the transport is closed: open a new one");
        }
        Acceptor returnAcceptor = tcp.listen(deviceIndex);
        try {
            byte[] offer = new Offer(setting, returnAcceptor.address()).encode();
            SenderHandshake handshake = new SenderHandshake(
                    context, tcp.devices().get(deviceIndex), tcp.connect(deviceIndex, address, offer), returnAcceptor);
            context.progress().add(handshake);
            return handshake.channel();
        } catch (BraidException e) {
            returnAcceptor.close();
            throw e;
        }
    }

    @Override
    public void report(StatsSink sink) {
        context.links().report(tcp, sink);
    }

    @Override
    public void flush() {
        boolean acknowledged = linger(BridgedChannel::beginSync);
        context.backend().removeFiles();
        afterLinger(acknowledged, tcp::flush);
    }

    @Override
    public void close() {
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
        }
        boolean acknowledged = linger(BridgedChannel::beginClose);
        context.links().live().forEach(BridgedChannel::closeNow);
        context.progress().stop();
        context.backend().close();
        afterLinger(acknowledged, tcp::close);
        context.closer().shutdown();
    }

    /** Tells every peer at once, so that they share one linger; returns whether all have acknowledged. */
    private boolean linger(Consumer<BridgedChannel> announce) {
        Deadline deadline = Deadline.after(BridgedChannel.LINGER);
        List<BridgedChannel> channels = context.links().live();
        channels.forEach(announce);
        boolean acknowledged = true;
        for (BridgedChannel channel : channels) {
            acknowledged &= channel.awaitAck(deadline);
        }
        return acknowledged;
    }

    /** A peer that did not acknowledge would make TCP linger all over again, so that is not waited for. */
    private static void afterLinger(boolean acknowledged, Runnable tcpStep) {
        if (acknowledged) {
            tcpStep.run();
            return;
        }
        Thread thread = Threads.daemon("braid-bridge-linger", tcpStep);
        thread.start();
        Threads.join(thread, Deadline.after(TCP_WAIT_AFTER_LINGER));
    }
}
