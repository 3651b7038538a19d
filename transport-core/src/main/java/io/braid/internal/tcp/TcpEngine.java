package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.Libc;
import io.braid.internal.os.ProcFiles;
import io.braid.internal.os.SystemRandom;
import io.braid.internal.protocol.LinkIo;
import io.braid.internal.protocol.LinkOptions;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.EventLoopPool;
import io.braid.internal.tcp.socket.SocketOptions;
import io.braid.internal.tcp.socket.SocketProvider;
import io.braid.internal.wire.CloseFrame;
import io.braid.internal.wire.Endpoint;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import io.braid.internal.wire.Secret;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The TCP transport. Its home loop accepts, dials and runs the timers, and serves the streams that neither a polling
 * caller nor a worker serves.
 */
public final class TcpEngine implements NegotiatingEngine {
    private static final long JOIN_MS = 150;
    private static final long IDLE_NS = 60_000_000_000L;

    final long processId = SystemRandom.nextLong();
    final String hostName = ProcFiles.hostName();
    final EngineCounters counters = new EngineCounters();
    final LinkRegistry links = new LinkRegistry(counters);
    final Map<Secret, TcpAcceptor> acceptors = new ConcurrentHashMap<>();
    final SocketProvider network;
    final SocketOptions tuning;
    final TcpOptions.Progress progress;
    final TcpOptions.ZeroCopy zeroCopy;
    final boolean lendsAtAnyRate;
    final EventLoopPool workers;
    final LinkOptions options;
    final EventLoop home;

    // For the home loop's thread only.
    final Set<Handshake> handshakes = new LinkedHashSet<>();
    final InboundHandshakes reception = new InboundHandshakes(this);
    private boolean timing;

    private final List<Device> devices;
    private final List<ListeningPort> ports = new ArrayList<>();
    private final boolean multiInterface;
    private final AtomicBoolean closed = new AtomicBoolean();
    private final StatsSink.Totals totals = new StatsSink.Totals();
    private final StatsSink.LinkStats linkStats = new StatsSink.LinkStats();
    private final StatsSink.StreamStats streamStats = new StatsSink.StreamStats();

    private TcpEngine(Config config, List<Device> devices) throws IOException {
        this.devices = List.copyOf(devices);
        network = SocketProvider.choose(config.get(TcpOptions.SOCKETS));
        tuning = new SocketOptions(config);
        progress = config.get(TcpOptions.PROGRESS);
        zeroCopy = config.get(TcpOptions.ZERO_COPY);
        multiInterface = config.get(TcpOptions.MULTI_INTERFACE);
        workers = new EventLoopPool(config, network);
        boolean lends = network == SocketProvider.EPOLL && zeroCopy != TcpOptions.ZeroCopy.OFF;
        options = new LinkOptions(
                config.get(TcpOptions.PEER_TIMEOUT).toNanos(),
                config.get(TcpOptions.INLINE_BYTES).intValue(),
                config.get(TcpOptions.CHUNK_BYTES).intValue(),
                config.get(TcpOptions.STREAMS),
                lends ? config.get(TcpOptions.ZERO_COPY_MIN_BYTES) : Long.MAX_VALUE,
                workers.size() > 0 && progress == TcpOptions.Progress.AUTO);
        boolean insisted = zeroCopy == TcpOptions.ZeroCopy.MSG_ZEROCOPY || zeroCopy == TcpOptions.ZeroCopy.SPLICE;
        lendsAtAnyRate = insisted || config.isSet(TcpOptions.ZERO_COPY_MIN_BYTES);
        if (insisted && (network == SocketProvider.JDK || Libc.load() != Libc.State.READY)) {
            throw new UsageException("BRAID_ZERO_COPY asks for a way of sending that needs Linux, Netty's native epoll"
                    + " and JNA, and one of them is missing: use BRAID_ZERO_COPY=auto");
        }
        home = new EventLoop("braid-home", network, EventLoop.Spin.NEVER, this::onTime);
    }

    /** Listens on each device, and starts the home loop. */
    public static NegotiatingEngine open(Config config, List<Device> devices) {
        DescriptorBudget.refresh();
        TcpEngine engine;
        try {
            engine = new TcpEngine(config, devices);
        } catch (IOException e) {
            throw DescriptorBudget.ranOut(e)
                    ? DescriptorBudget.exhausted("start the transport")
                    : new BraidException("cannot start an event loop: " + e.getMessage(), e);
        }
        try {
            for (Device device : devices) {
                engine.ports.add(ListeningPort.open(engine, device, config.get(TcpOptions.PORT_RANGE)));
            }
        } catch (RuntimeException e) {
            engine.home.start();
            engine.close();
            throw e;
        }
        for (ListeningPort port : engine.ports) {
            engine.home.schedule(port);
        }
        engine.home.start();
        return engine;
    }

    @Override
    public List<Device> devices() {
        return devices;
    }

    @Override
    public Acceptor listen(int deviceIndex) {
        return newAcceptor(deviceIndex, null);
    }

    @Override
    public Acceptor listen(int deviceIndex, Responder responder) {
        return newAcceptor(deviceIndex, responder);
    }

    private Acceptor newAcceptor(int deviceIndex, @Nullable Responder responder) {
        ListeningPort own = port(deviceIndex);
        List<Endpoint> endpoints = new ArrayList<>(List.of(own.endpoint));
        for (ListeningPort port : ports) {
            if (multiInterface && port != own && endpoints.size() < ListenerAddress.MAX_ENDPOINTS) {
                endpoints.add(port.endpoint);
            }
        }
        ListenerAddress ticket = new ListenerAddress(processId, SystemRandom.nextSecret(), endpoints);
        TcpAcceptor acceptor = new TcpAcceptor(this, own, ticket, responder);
        acceptors.put(ticket.token(), acceptor);
        return acceptor;
    }

    @Override
    public Channel connect(int deviceIndex, byte[] address) {
        return connect(deviceIndex, address, TcpLink.NOTHING);
    }

    @Override
    public Offered connect(int deviceIndex, byte[] address, byte[] offer) {
        if (offer.length > MAX_ATTACHMENT_BYTES) {
            throw new BraidException("the backend's offer has " + offer.length + " bytes, and at most "
                    + MAX_ATTACHMENT_BYTES + " fit a greeting: let it use fewer devices");
        }
        ListenerAddress ticket = ListenerAddress.decode(address);
        List<Route> routes = Route.plan(ports, port(deviceIndex), ticket.endpoints(), multiInterface);
        SendingLink link = new SendingLink(this, ticket, routes, offer.clone());
        links.add(link);
        home.runTimerBy(System.nanoTime() - IDLE_NS);
        return link;
    }

    private ListeningPort port(int deviceIndex) {
        if (closed.get()) {
            throw new UsageException("the transport was closed: open a new one");
        }
        if (deviceIndex < 0 || deviceIndex >= ports.size()) {
            throw new UsageException("there is no device " + deviceIndex + ": use 0 to " + (ports.size() - 1));
        }
        return ports.get(deviceIndex);
    }

    Greeting.Hello hello(
            Greeting.Kind kind,
            TcpLink<?> link,
            LinkIo.Dial dial,
            Route route,
            long targetProcessId,
            Secret token,
            byte[] attachment) {
        return new Greeting.Hello(
                kind,
                dial.primary(),
                dial.essential(),
                dial.streamId(),
                options.heartbeatNs(),
                targetProcessId,
                processId,
                link.id,
                token,
                link.secret,
                route.port().endpoint,
                hostName,
                attachment);
    }

    /** A link has gone quiet. */
    void forget(TcpLink<?> link, CloseFrame farewell) {
        links.remove(link, farewell);
        home.execute(() -> {
            for (Handshake handshake : handshakes.toArray(new Handshake[0])) {
                if (handshake instanceof OutboundHandshake dialler && dialler.isFor(link)) {
                    dialler.onFailure(new IOException("the link has ended"));
                }
            }
        });
    }

    /** On the home loop: whether its timer is running, and so is about to ask each link for its deadline. */
    boolean isTiming() {
        return timing;
    }

    private long onTime(long nowNs) {
        long waitNs = IDLE_NS;
        if (!handshakes.isEmpty()) {
            for (Handshake handshake : handshakes.toArray(new Handshake[0])) {
                if (nowNs - handshake.deadlineNs < 0) {
                    waitNs = Math.min(waitNs, handshake.deadlineNs - nowNs);
                } else {
                    handshake.expire(new TimeoutException("no answer"));
                }
            }
        }
        for (int i = 0; i < ports.size(); i++) {
            waitNs = Math.min(waitNs, ports.get(i).onTime(nowNs));
        }
        timing = true;
        try {
            for (TcpLink<?> link : links.all()) {
                waitNs = Math.min(waitNs, link.onTime(nowNs) - nowNs);
            }
        } finally {
            timing = false;
        }
        return nowNs + waitNs;
    }

    @Override
    public void report(StatsSink sink) {
        synchronized (totals) {
            for (TcpLink<?> link : links.all()) {
                link.report(sink, linkStats, streamStats);
            }
            links.total(totals);
            totals.linksOpened = counters.linksOpened.get();
            totals.zeroCopyBytes = counters.zeroCopyBytes.get();
            totals.splicedBytes = counters.splicedBytes.get();
            totals.copiedBytes += counters.copiedBytes.get();
            totals.zeroCopyFallbacks = counters.zeroCopyFallbacks.get();
            totals.strangers = counters.strangers.get();
            sink.totals(totals);
        }
    }

    @Override
    public void flush() {
        Linger.await(links.all());
    }

    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        TcpLink<?>[] open = links.close();
        Linger.await(open);
        for (TcpAcceptor acceptor : acceptors.values()) {
            acceptor.close();
        }
        for (TcpLink<?> link : open) {
            link.closeNow();
        }
        home.execute(() -> {
            for (Handshake handshake : handshakes.toArray(new Handshake[0])) {
                handshake.onFailure(new IOException("the transport was closed"));
            }
            for (ListeningPort port : ports) {
                port.close();
            }
            workers.stop(JOIN_MS);
        });
        home.stop();
        home.join(JOIN_MS);
    }
}
