package io.braid.internal.dial;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.spi.FixedAddressEngine.PairSource;
import io.braid.internal.spi.FixedAddressEngine.WrongServerException;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Threads;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Finds the server at a {@code host:port}, and gives one pair of links. In each round it looks the name up afresh and
 * tries every address, as a server may start late or move. That is the work of its own thread, so no method waits.
 *
 * <p>It goes on until it is closed, which its owner does at its deadline. {@link #poll} throws only what no further
 * round would cure. Thread-safe.
 */
public final class ServerDialer implements PairSource {
    /** Rounds get rarer, as a thousand ranks may be dialling. A pause is this fraction of the time so far. */
    private static final int PAUSE_DIVISOR = 20;

    private static final long MIN_PAUSE_NS = 50_000_000;
    private static final long MAX_PAUSE_NS = 500_000_000;

    /** {@link Hosts#lookUp}, but in tests. */
    interface Resolver {
        List<InetAddress> lookUp(String host) throws UnknownHostException;
    }

    private final FixedAddressEngine engine;
    private final List<HostPort> places;
    private final List<String> secrets;
    private final boolean persistent;
    private final Resolver resolver;
    private final Wakeup wakeup = new Wakeup();
    private final WaitList waiters = new WaitList();

    private volatile @Nullable String problem;
    private volatile @Nullable WrongServerException wrongServer;
    private volatile @Nullable BraidException failure;
    private volatile @Nullable InetAddress reached;
    private volatile @Nullable LinkPair pair;
    private volatile boolean closed;

    private ServerDialer(
            FixedAddressEngine engine,
            List<HostPort> places,
            List<String> secrets,
            boolean persistent,
            Resolver resolver) {
        this.engine = engine;
        this.places = List.copyOf(places);
        this.secrets = List.copyOf(secrets);
        this.persistent = persistent;
        this.resolver = resolver;
    }

    /**
     * Starts dialling, with at least one secret. A server that refuses one is offered the next. If every address has the
     * wrong server, {@link #poll} throws a {@link WrongServerException}.
     */
    public static ServerDialer start(FixedAddressEngine engine, HostPort server, List<String> secrets) {
        return start(engine, List.of(server), secrets, false, Hosts::lookUp);
    }

    /**
     * Starts dialling a server that may be at any of these places. It goes on when it meets the {@link #wrongServer}, for
     * ports that pass from one server to another.
     */
    public static ServerDialer startPersistent(FixedAddressEngine engine, List<HostPort> places, String secret) {
        return start(engine, places, List.of(secret), true, Hosts::lookUp);
    }

    static ServerDialer start(
            FixedAddressEngine engine,
            List<HostPort> places,
            List<String> secrets,
            boolean persistent,
            Resolver resolver) {
        ServerDialer dialer = new ServerDialer(engine, places, secrets, persistent, resolver);
        try {
            Threads.daemon("braid-dial", dialer::run).start();
        } catch (OutOfMemoryError noThread) {
            dialer.failure = new BraidException("no thread can start to dial it: raise the limit on threads");
        }
        return dialer;
    }

    @Override
    public synchronized @Nullable LinkPair poll() {
        BraidException failed = failure;
        if (failed != null) {
            throw failed;
        }
        LinkPair taken = pair;
        pair = null;
        return taken;
    }

    /** Why the latest round has not reached the server; null during the first. */
    public @Nullable String problem() {
        return problem;
    }

    /** Null unless the latest round has met the wrong server at every address. */
    public @Nullable WrongServerException wrongServer() {
        return wrongServer;
    }

    /** The address that led to the server, once {@link #poll} has given the links. */
    public InetAddress reached() {
        return Objects.requireNonNull(reached);
    }

    /** Also signals at the end of each round, which may have a new {@link #problem}. */
    @Override
    public void signalOnProgress(Wakeup waiter) {
        waiters.add(waiter);
        if (pair != null || failure != null) {
            waiter.signal();
        }
    }

    @Override
    public void close() {
        LinkPair unwanted;
        synchronized (this) {
            closed = true;
            unwanted = pair;
            pair = null;
        }
        wakeup.signal();
        if (unwanted != null) {
            unwanted.out().close();
            unwanted.in().close();
        }
    }

    private void run() {
        try (wakeup) {
            long startNs = System.nanoTime();
            while (!closed && !dialRound()) {
                waiters.signalAll();
                long pauseNs = Math.max(MIN_PAUSE_NS, (System.nanoTime() - startNs) / PAUSE_DIVISOR);
                Deadline pause = Deadline.after(Duration.ofNanos(Math.min(pauseNs, MAX_PAUSE_NS)));
                while (!closed && !pause.passed()) {
                    wakeup.awaitUninterruptibly(pause);
                }
            }
        } catch (BraidException e) {
            failure = e;
        } catch (RuntimeException | Error e) {
            failure = new BraidException("dialling it met " + Exceptions.withOrigin(e), e);
        }
        if (closed) {
            close();
        }
        waiters.signalAll();
    }

    /** Returns whether it is done. */
    private boolean dialRound() {
        List<String> reasons = new ArrayList<>();
        List<WrongServerException> wrong = new ArrayList<>();
        for (HostPort place : places) {
            String label = places.size() > 1 ? place + ": " : "";
            List<InetAddress> addresses = List.of();
            try {
                addresses = resolver.lookUp(place.host());
            } catch (UnknownHostException e) {
                reasons.add(label + "its name does not resolve");
            }
            for (InetAddress address : addresses) {
                try {
                    reached = address;
                    pair = offerSecrets(new InetSocketAddress(address, place.port()));
                    return true;
                } catch (UsageException e) {
                    throw e;
                } catch (BraidException e) {
                    if (e instanceof WrongServerException met) {
                        wrong.add(met);
                    }
                    reasons.add(label + (addresses.size() > 1 ? address.getHostAddress() + ": " : "") + e.getMessage());
                }
            }
        }
        WrongServerException everywhere = wrong.size() == reasons.size() ? wrong.get(0) : null;
        if (everywhere != null && !persistent) {
            throw everywhere;
        }
        wrongServer = everywhere;
        problem = String.join("; ", reasons);
        return false;
    }

    /** Null if it was closed meanwhile. */
    private @Nullable LinkPair offerSecrets(InetSocketAddress remote) {
        for (int index = 0; ; index++) {
            try (PairSource attempt = engine.connectTo(remote, secrets.get(index))) {
                return await(attempt);
            } catch (WrongServerException e) {
                if (e.kind() != WrongServerException.Kind.OTHER_SECRET || index + 1 == secrets.size()) {
                    throw e;
                }
            }
        }
    }

    private @Nullable LinkPair await(PairSource attempt) {
        while (!closed) {
            attempt.signalOnProgress(wakeup);
            LinkPair links = attempt.poll();
            if (links != null) {
                return links;
            }
            wakeup.awaitUninterruptibly(Deadline.NEVER);
        }
        return null;
    }
}
