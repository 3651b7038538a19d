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
 * round would cure: a {@link WrongServerException} if every address has the wrong server. Thread-safe.
 */
public final class ServerDialer implements PairSource {
    /** Rounds get rarer, as a thousand ranks may be dialling. */
    private static final Duration PAUSE_STEP = Duration.ofMillis(50);

    private static final int MAX_PAUSE_STEPS = 10;

    /** {@link Hosts#lookUp}, but in tests. */
    interface Resolver {
        List<InetAddress> lookUp(String host) throws UnknownHostException;
    }

    private final FixedAddressEngine engine;
    private final HostPort server;
    private final List<String> secrets;
    private final Resolver resolver;
    private final Wakeup wakeup = new Wakeup();
    private final WaitList waiters = new WaitList();

    private volatile @Nullable String problem;
    private volatile @Nullable BraidException failure;
    private volatile @Nullable InetAddress reached;
    private volatile @Nullable LinkPair pair;
    private volatile boolean closed;

    private ServerDialer(FixedAddressEngine engine, HostPort server, List<String> secrets, Resolver resolver) {
        this.engine = engine;
        this.server = server;
        this.secrets = secrets;
        this.resolver = resolver;
    }

    /** Starts dialling, with at least one secret. A server that refuses one is offered the next. */
    public static ServerDialer start(FixedAddressEngine engine, HostPort server, List<String> secrets) {
        return start(engine, server, secrets, Hosts::lookUp);
    }

    static ServerDialer start(FixedAddressEngine engine, HostPort server, List<String> secrets, Resolver resolver) {
        ServerDialer dialer = new ServerDialer(engine, server, List.copyOf(secrets), resolver);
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
            for (int round = 1; !closed && !tryAllAddresses(); round = Math.min(round + 1, MAX_PAUSE_STEPS)) {
                waiters.signalAll();
                Deadline pause = Deadline.after(PAUSE_STEP.multipliedBy(round));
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
    private boolean tryAllAddresses() {
        List<InetAddress> addresses;
        try {
            addresses = resolver.lookUp(server.host());
        } catch (UnknownHostException e) {
            problem = "its name does not resolve";
            return false;
        }
        List<String> reasons = new ArrayList<>();
        int wrongServers = 0;
        for (InetAddress address : addresses) {
            try {
                reached = address;
                pair = offerSecrets(new InetSocketAddress(address, server.port()));
                return true;
            } catch (BraidException e) {
                if (e instanceof UsageException
                        || (e instanceof WrongServerException && ++wrongServers == addresses.size())) {
                    throw e;
                }
                reasons.add((addresses.size() > 1 ? address.getHostAddress() + ": " : "") + e.getMessage());
            }
        }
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
