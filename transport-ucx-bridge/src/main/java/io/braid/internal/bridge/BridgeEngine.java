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
import io.braid.internal.spi.CloseBudget;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.ShutdownHook;
import java.time.Duration;
import java.util.List;

/** The TCP engine with a backend beside it, to which each link moves if its peer agrees. It owns both. */
public final class BridgeEngine implements Engine {
    private final NegotiatingEngine tcp;
    private final Kind setting;
    private final Duration linger;
    private final BridgeContext context;
    private boolean closed;

    public BridgeEngine(Config config, NegotiatingEngine tcp, DataPathFactory backend) {
        this.tcp = tcp;
        this.setting = config.get(BackendOptions.BACKEND);
        this.linger = TcpOptions.exitLimit(config);
        this.context = new BridgeContext(
                backend,
                new ProgressAgent(backend),
                new BackgroundCloser(),
                new BridgedLinks(backend.copies()),
                tcp.closeBudget(),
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
    public synchronized Acceptor listen(int deviceIndex) {
        checkOpen();
        BridgingAcceptor acceptor =
                new BridgingAcceptor(context, tcp, deviceIndex, BackendNegotiator.accepting(setting));
        context.progress().add(acceptor);
        return acceptor;
    }

    @Override
    public synchronized Channel connect(int deviceIndex, byte[] address) {
        checkOpen();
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

    private void checkOpen() {
        if (closed) {
            throw new UsageException("the transport is closed: open a new one");
        }
    }

    @Override
    public FixedAddressEngine fixedAddresses() {
        return tcp;
    }

    @Override
    public void report(StatsSink sink) {
        context.links().report(tcp, sink);
    }

    @Override
    public void flush() {
        Deadline deadline = Deadline.after(linger);
        Deadline brief = deadline.atMost(CloseBudget.FULL);
        List<BridgedChannel> channels = context.links().live();
        channels.forEach(BridgedChannel::beginSync);
        for (BridgedChannel channel : channels) {
            if (channel.hasCompletedSends()) {
                CloseBudget.awaitAtExit(channel::awaitAck, channel.peer(), deadline);
            } else {
                channel.awaitAck(brief);
            }
        }
        context.backend().removeFiles();
        tcp.flush(deadline);
    }

    @Override
    public void close() {
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
        }
        BridgedChannel.closeAll(context.links().close(), context.closeBudget());
        if (context.links().live().isEmpty() || !finishInBackground()) {
            stop();
        }
    }

    /** The closed links that are still live deliver their completed sends, for which they need both transports. */
    private boolean finishInBackground() {
        tcp.closeDataLinks();
        Runnable deliverAndStop = () -> {
            context.links().live().forEach(channel -> channel.awaitAck(Deadline.NEVER));
            stop();
        };
        return ShutdownHook.lingerInBackground(deliverAndStop, this::flush);
    }

    private void stop() {
        context.links().live().forEach(BridgedChannel::closeNow);
        context.progress().stop();
        context.backend().close();
        tcp.close();
        context.closer().shutdown();
    }
}
