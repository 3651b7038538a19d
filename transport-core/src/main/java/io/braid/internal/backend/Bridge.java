package io.braid.internal.backend;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.BackendOptions;
import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.config.Config;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.NativeHooks;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** A running backend beside the carrier, with its links and its threads. Thread-safe. */
final class Bridge {
    /** What the carrier gets of a close's second after a frozen peer has used up the linger. */
    private static final long LAST_WAIT_MS = 150;

    private final NegotiatingEngine carrier;
    private final Backend backend;
    private final String name;
    private final Kind setting;
    private final long setupTimeoutNs;
    private final long peerTimeoutNs;
    private final Pump pump;
    private final BridgeStats links;
    private final Set<Handshake> handshakes = ConcurrentHashMap.newKeySet();

    /** Closing a TCP link may linger, which neither the pump nor a polling caller may wait for. */
    private final ThreadPoolExecutor closer = new ThreadPoolExecutor(
            0,
            1,
            1,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            Bridge::closerThread,
            (task, stopped) -> task.run());

    private volatile boolean closed;

    Bridge(Config config, NegotiatingEngine carrier, Backend backend, Kind kind) {
        this.carrier = carrier;
        this.backend = backend;
        this.name = kind.label();
        this.setting = config.get(BackendOptions.BACKEND);
        this.setupTimeoutNs = config.get(BackendOptions.SETUP_TIMEOUT).toNanos();
        this.peerTimeoutNs = config.get(TcpOptions.PEER_TIMEOUT).toNanos();
        this.links = new BridgeStats(backend.copies());
        this.pump = new Pump(backend);
        pump.start();
    }

    Backend backend() {
        return backend;
    }

    String name() {
        return name;
    }

    Pump pump() {
        return pump;
    }

    boolean mayFallBack() {
        return setting == Kind.AUTO;
    }

    /** 0 for no limit. */
    long setupTimeoutNs() {
        return setupTimeoutNs;
    }

    /** 0 for no limit. */
    long peerTimeoutNs() {
        return peerTimeoutNs;
    }

    boolean isClosed() {
        return closed;
    }

    Acceptor listen(int deviceIndex, Acceptor tcp, OfferDesk desk) {
        BridgingAcceptor acceptor = new BridgingAcceptor(this, deviceIndex, tcp, desk);
        pump.add(acceptor);
        return acceptor;
    }

    synchronized Channel connect(int deviceIndex, byte[] address) {
        if (closed) {
            throw new UsageException("the transport is closed: open a new one");
        }
        Acceptor returnAcceptor = carrier.listen(deviceIndex);
        try {
            byte[] offer = new Offer(setting, returnAcceptor.address()).encode();
            SenderHandshake handshake = new SenderHandshake(
                    this,
                    carrier.devices().get(deviceIndex),
                    carrier.connect(deviceIndex, address, offer),
                    returnAcceptor);
            start(handshake);
            return handshake.channel();
        } catch (BraidException e) {
            returnAcceptor.close();
            throw e;
        }
    }

    /** Starts the handshake for a link whose offer was accepted. */
    void answer(int deviceIndex, Channel link, Offer offer, BridgingAcceptor acceptor) {
        try {
            Channel returnLink = carrier.connect(deviceIndex, offer.returnAddress());
            start(new ReceiverHandshake(this, carrier.devices().get(deviceIndex), link, returnLink, acceptor));
        } catch (BraidException e) {
            dispose(link::close);
            acceptor.admit(new FailedChannel(link.peer(), e));
        }
    }

    private void start(Handshake handshake) {
        handshakes.add(handshake);
        pump.add(handshake);
    }

    void forget(Handshake handshake) {
        handshakes.remove(handshake);
    }

    void adopt(BridgedChannel channel) {
        links.add(channel);
        pump.add(channel);
    }

    void forget(BridgedChannel channel) {
        links.retire(channel);
    }

    /** Runs a close that may linger, on another thread. */
    void dispose(Runnable close) {
        closer.execute(() -> {
            NativeHooks.current().onThreadAwake();
            close.run();
        });
    }

    void report(StatsSink sink) {
        links.report(carrier, sink);
    }

    void flush() {
        boolean answered = takeLeave(false);
        backend.removeFiles();
        afterLinger(answered, carrier::flush);
    }

    void close() {
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
        }
        boolean answered = takeLeave(true);
        pump.stop();
        for (Handshake handshake : List.copyOf(handshakes)) {
            handshake.abort(new BraidException("the transport is closed"));
        }
        for (BridgedChannel channel : links.live()) {
            channel.abandon(channel.closed());
            links.retire(channel);
        }
        backend.close();
        afterLinger(answered, carrier::close);
        closer.shutdown();
    }

    /** Tells every peer at once, so that they share one linger; returns whether all have answered. */
    private boolean takeLeave(boolean closing) {
        long deadlineNs = System.nanoTime() + BridgedChannel.LINGER_NS;
        List<BridgedChannel> channels = links.live();
        channels.forEach(channel -> channel.announce(closing));
        boolean answered = true;
        for (BridgedChannel channel : channels) {
            answered &= channel.awaitAnswer(deadlineNs);
        }
        return answered;
    }

    /** A peer that did not answer would make the carrier linger all over again, so that is not waited for. */
    private static void afterLinger(boolean answered, Runnable carrierStep) {
        if (answered) {
            carrierStep.run();
            return;
        }
        Thread thread = closerThread(carrierStep);
        thread.start();
        try {
            thread.join(LAST_WAIT_MS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static Thread closerThread(Runnable work) {
        Thread thread = new Thread(work, "braid-bridge-closer");
        thread.setDaemon(true);
        return thread;
    }
}
