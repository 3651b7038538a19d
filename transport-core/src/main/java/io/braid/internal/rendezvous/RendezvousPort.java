package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.PairListener;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.time.Duration;

/** The port that rank 0 has opened. */
record RendezvousPort(HostPort endpoint, PairListener listener) {
    /** This process's previous rendezvous may still be closing. */
    private static final Duration FOR_A_LISTENER = Duration.ofSeconds(1);

    /** A closed connection holds its port for 60 s. */
    private static final Duration FOR_A_CONNECTION = Duration.ofSeconds(70);

    private static final long RETRY_NS = 50_000_000;
    private static final int PROBE_TIMEOUT_MS = 500;

    /** Takes the first free port. If there is none, it waits for as long as the holder may be about to let go. */
    static RendezvousPort open(RendezvousAddress address, FixedAddressEngine engine, Deadline deadline) {
        Deadline limit = Deadline.after(FOR_A_LISTENER);
        boolean probed = false;
        try {
            while (true) {
                try {
                    return openFirstFree(address, engine);
                } catch (BindException taken) {
                    String problem = "rank 0 cannot listen at " + address + " (" + taken.getMessage() + ")";
                    if (deadline.passed() || (limit.passed() && (probed || hasListener(address.toBind(0))))) {
                        throw new UsageException(problem + ": set BRAID_RENDEZVOUS to a free port on every rank");
                    }
                    if (limit.passed()) {
                        probed = true;
                        limit = Deadline.after(FOR_A_CONNECTION);
                        Log.warn(problem + ", and waits up to " + limit + " for a connection to give the port back");
                    }
                }
                new Wakeup().awaitNanos(RETRY_NS);
                Threads.checkNotInterrupted();
            }
        } catch (IOException e) {
            throw new BraidException("rank 0 cannot listen at " + address + ": " + e.getMessage(), e);
        }
    }

    private static RendezvousPort openFirstFree(RendezvousAddress address, FixedAddressEngine engine)
            throws IOException {
        for (int index = 0; ; index++) {
            try {
                PairListener listener = engine.listenAt(address.toBind(index), address.secretAt(index));
                if (index > 0) {
                    Log.info(address + " is taken, so the ranks meet at " + address.at(index));
                }
                return new RendezvousPort(address.at(index), listener);
            } catch (BindException taken) {
                if (index + 1 == address.portCount()) {
                    throw taken;
                }
            }
        }
    }

    private static boolean hasListener(InetSocketAddress local) {
        InetAddress host =
                local.getAddress().isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : local.getAddress();
        try (Socket probe = new Socket(Proxy.NO_PROXY)) {
            probe.connect(new InetSocketAddress(host, local.getPort()), PROBE_TIMEOUT_MS);
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
