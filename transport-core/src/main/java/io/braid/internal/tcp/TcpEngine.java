package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.codec.BlockCodec;
import io.braid.internal.codec.CodingPolicy;
import io.braid.internal.codec.WireRate;
import io.braid.internal.config.Config;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.Errno;
import io.braid.internal.os.LocalPortBudget;
import io.braid.internal.os.ProcFiles;
import io.braid.internal.os.SystemRandom;
import io.braid.internal.protocol.LinkOptions;
import io.braid.internal.protocol.count.StreamCount;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.CloseBudget;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.tcp.connect.DevicePorts;
import io.braid.internal.tcp.connect.InboundHandshakes;
import io.braid.internal.tcp.connect.ListeningPort;
import io.braid.internal.tcp.connect.OutboundHandshakes;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.connect.RoutePlanner;
import io.braid.internal.tcp.io.StreamIoFactory;
import io.braid.internal.tcp.link.Linger;
import io.braid.internal.tcp.link.LinkContext;
import io.braid.internal.tcp.link.LinkDialer;
import io.braid.internal.tcp.link.LocalIdentity;
import io.braid.internal.tcp.link.SendingLink;
import io.braid.internal.tcp.link.StreamStarter;
import io.braid.internal.tcp.link.TcpLink;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.EventLoopPool;
import io.braid.internal.tcp.socket.SocketOptions;
import io.braid.internal.tcp.socket.SocketProvider;
import io.braid.internal.tls.TlsContext;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.ShutdownHook;
import io.braid.internal.util.Wakeup;
import io.braid.internal.wire.Endpoint;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The TCP transport, put together from its parts. Its main loop accepts, dials and runs the timers, and serves the
 * streams that neither a polling caller nor a worker serves.
 */
public final class TcpEngine implements NegotiatingEngine {
    /** What is left of a close's second after the linger. */
    private static final Duration JOIN_TIMEOUT = Duration.ofMillis(150);

    private final List<Device> devices;
    private final boolean multiInterface;
    private final @Nullable TlsContext tls;
    private final StreamIoFactory io;
    private final EventLoop mainLoop;
    private final EventLoopPool workers;
    private final DevicePorts ports;
    private final LinkRegistry links = new LinkRegistry();
    private final LinkContext linkContext;
    private final StreamCounts streamCounts;
    private final LinkAdmission admission;
    private final InboundHandshakes inbound;
    private final OutboundHandshakes outbound;
    private final FixedAddresses fixedAddresses;
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile @Nullable Responder defaultResponder;

    // Reused by each report.
    private final StatsSink.Totals totals = new StatsSink.Totals();
    private final StatsSink.LinkStats linkStats = new StatsSink.LinkStats();
    private final StatsSink.StreamStats streamStats = new StatsSink.StreamStats();

    private TcpEngine(Config config, List<Device> devices) throws IOException {
        this.devices = List.copyOf(devices);
        multiInterface = config.get(TcpOptions.MULTI_INTERFACE);
        SocketProvider sockets = SocketProvider.choose(config.get(TcpOptions.SOCKETS));
        SocketOptions socketOptions = new SocketOptions(config);
        io = new StreamIoFactory(config, sockets);
        tls = TlsOptions.isOn(config) ? new TlsContext(config) : null;
        workers = new EventLoopPool(config, sockets);
        streamCounts = new StreamCounts(config, workers.size());
        mainLoop = new EventLoop("braid-main", sockets, EventLoop.Spin.NEVER);
        outbound = new OutboundHandshakes(mainLoop, sockets, socketOptions, tls);

        TcpOptions.Progress progress = config.get(TcpOptions.PROGRESS);
        boolean callerTransfers = progress != TcpOptions.Progress.THREADS;
        LinkOptions options = new LinkOptions(
                config.get(TcpOptions.PEER_TIMEOUT).toNanos(),
                config.get(TcpOptions.INLINE_BYTES).intValue(),
                config.get(TcpOptions.CHUNK_BYTES).intValue(),
                io.zeroCopyFromBytes(),
                workers.size() > 0 && progress == TcpOptions.Progress.AUTO,
                !TlsOptions.isOn(config),
                compression(config));
        LocalIdentity identity =
                new LocalIdentity(SystemRandom.nextLong(), ProcFiles.hostName(), options.heartbeatNs());
        linkContext = new LinkContext(
                options,
                identity,
                new AtomicLong(),
                new WireRate(),
                callerTransfers,
                mainLoop,
                new LinkDialer(mainLoop, outbound),
                new StreamStarter(mainLoop, workers, socketOptions, callerTransfers),
                io,
                new Linger(config.get(TcpOptions.LINGER)),
                links::remove);
        admission = new LinkAdmission(linkContext, links);
        inbound = new InboundHandshakes(mainLoop, identity.processId(), admission, tls);
        ListeningPort.Shared listening =
                new ListeningPort.Shared(sockets, socketOptions, mainLoop, inbound, admission::signalAcceptors);
        ports = new DevicePorts(this.devices, config.get(TcpOptions.PORT_RANGE), listening);
        fixedAddresses = new FixedAddresses(
                new FixedAddressContext(linkContext, links, admission, inbound, outbound, streamCounts), listening);
    }

    private static CodingPolicy.Mode compression(Config config) {
        return switch (BlockCodec.IS_SUPPORTED ? TcpOptions.compression(config) : TcpOptions.Compression.OFF) {
            case ON -> CodingPolicy.Mode.ALWAYS;
            case OFF -> CodingPolicy.Mode.NEVER;
            case AUTO -> CodingPolicy.Mode.IN_SPARE_TIME;
        };
    }

    /** Listens on each device, and starts the main loop. */
    public static NegotiatingEngine open(Config config, List<Device> devices) {
        DescriptorBudget.refresh();
        LocalPortBudget.refresh();
        TcpEngine engine;
        try {
            engine = new TcpEngine(config, devices);
        } catch (IOException e) {
            throw Errno.isOutOfDescriptors(e)
                    ? DescriptorBudget.exhausted("start the transport")
                    : new BraidException("cannot start an event loop: " + e.getMessage(), e);
        }
        engine.start();
        return engine;
    }

    private void start() {
        if (tls != null) {
            Log.once(Level.INFO, "all connections use " + tls.describe());
        }
        mainLoop.start();
        try {
            ports.openAll();
            if (tls != null) {
                tls.startWatching();
            }
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    @Override
    public List<Device> devices() {
        return devices;
    }

    @Override
    public void setDefaultResponder(Responder responder) {
        defaultResponder = responder;
    }

    @Override
    public Acceptor listen(int deviceIndex) {
        return listen(deviceIndex, defaultResponder);
    }

    @Override
    public Acceptor listen(int deviceIndex, @Nullable Responder responder) {
        ListeningPort own = port(deviceIndex);
        List<Endpoint> endpoints = new ArrayList<>(List.of(own.endpoint()));
        for (ListeningPort port : ports.all()) {
            if (multiInterface && port != own && endpoints.size() < ListenerAddress.MAX_ENDPOINTS) {
                endpoints.add(port.endpoint());
            }
        }
        return admission.listen(own, endpoints, responder);
    }

    @Override
    public Channel connect(int deviceIndex, byte[] address) {
        return connect(deviceIndex, address, Greeting.NO_ATTACHMENT);
    }

    @Override
    public Offered connect(int deviceIndex, byte[] address, byte[] offer) {
        if (offer.length > MAX_ATTACHMENT_BYTES) {
            throw new BraidException("the backend's offer has " + offer.length + " bytes, and at most "
                    + MAX_ATTACHMENT_BYTES + " fit a greeting: let it use fewer devices");
        }
        ListenerAddress listener = ListenerAddress.decode(address);
        ListeningPort chosen = port(deviceIndex);
        List<Endpoint> endpoints =
                multiInterface ? listener.endpoints() : listener.endpoints().subList(0, 1);
        List<Route> routes = RoutePlanner.plan(ports.all(), chosen, endpoints);
        List<StreamCount> counts = streamCounts.forLink(routes, listener.processId());
        SendingLink link = new SendingLink(linkContext, listener, routes, offer.clone(), counts);
        links.sending.add(link);
        return link.channel();
    }

    @Override
    public PairListener listenAt(InetSocketAddress local, String secret) throws BindException {
        return fixedAddresses.listenAt(local, secret);
    }

    @Override
    public PairSource connectTo(InetSocketAddress remote, String secret) {
        return fixedAddresses.connectTo(remote, secret, ports.all());
    }

    private ListeningPort port(int deviceIndex) {
        if (closed.get()) {
            throw new UsageException("the transport was closed: open a new one");
        }
        return ports.get(deviceIndex);
    }

    @Override
    public @Nullable String describeTls() {
        return tls == null ? null : tls.describe();
    }

    @Override
    public void report(StatsSink sink) {
        synchronized (totals) {
            for (TcpLink<?> link : links.all()) {
                link.report(sink, linkStats, streamStats);
            }
            links.total(totals);
            io.addTo(totals);
            totals.strangers = inbound.unknownClients();
            sink.totals(totals);
        }
    }

    @Override
    public void flush() {
        linkContext.linger().flush(links.all());
    }

    @Override
    public void flush(Deadline deadline) {
        linkContext.linger().flush(deadline, links.all());
    }

    @Override
    public CloseBudget closeBudget() {
        return linkContext.linger().budget();
    }

    @Override
    public void closeDataLinks() {
        linkContext.linger().closeDataLinks(links.close());
        admission.closeAcceptors();
    }

    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        TcpLink<?>[] open = links.close();
        linkContext.linger().close(open);
        admission.closeAcceptors();
        if (Arrays.stream(open).allMatch(TcpLink::isReleased) || !finishInBackground(open)) {
            Arrays.stream(open).forEach(TcpLink::abandon);
            stop(open);
        }
    }

    /** Senders need only the loops to deliver their completed sends, so the ports are free for a successor. */
    private boolean finishInBackground(TcpLink<?>[] open) {
        try (Wakeup portsClosed = new Wakeup()) {
            mainLoop.execute(() -> {
                closePorts();
                portsClosed.signal();
            });
            portsClosed.awaitUninterruptibly(Deadline.after(JOIN_TIMEOUT));
        }
        return ShutdownHook.lingerInBackground(() -> stop(open), this::flush);
    }

    private void closePorts() {
        inbound.closeAll();
        ports.close();
        fixedAddresses.close();
    }

    private void stop(TcpLink<?>[] closing) {
        Arrays.stream(closing).forEach(TcpLink::awaitReleased);
        Deadline deadline = Deadline.after(JOIN_TIMEOUT);
        mainLoop.execute(() -> {
            outbound.cancel(listener -> true, "the transport was closed");
            closePorts();
            workers.stop(deadline);
            io.close();
            if (tls != null) {
                tls.close();
            }
        });
        mainLoop.stop();
        mainLoop.join(deadline);
    }
}
