package io.braid.internal.aeron;

import io.aeron.Aeron;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.aeron.exceptions.AeronException;
import io.braid.BraidException;
import io.braid.internal.util.Log;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardSocketOptions;
import java.nio.channels.DatagramChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.agrona.CloseHelper;
import org.agrona.concurrent.AgentInvoker;
import org.agrona.concurrent.NoOpLock;
import org.jspecify.annotations.Nullable;

/**
 * An embedded media driver, and this process's clients of it and of other processes' drivers. It has no thread: whoever
 * polls a path runs it. {@link #lock} guards it and its paths, as a client that ends unmaps their buffers.
 */
final class EmbeddedMediaDriver implements AutoCloseable {
    /** A client, with the number of paths that use it. */
    static final class Client {
        final Aeron aeron;
        private int users = 1;

        private Client(Aeron aeron) {
            this.aeron = aeron;
        }
    }

    private static final int WANTED_SOCKET_BUFFER_BYTES = 4 << 20;
    private static final long CLIENT_INTERVAL_NS = 1_000_000;
    private static final long CONNECT_TIMEOUT_MS = 2000;

    /** A duty cycle sends one datagram of each link. */
    private static final int MAX_CYCLES = 32;

    final ReentrantLock lock = new ReentrantLock();
    final DriverFolder folder;
    final int socketBufferBytes = grantedSocketBufferBytes();
    final Client local;

    private final long timeoutNs;
    private final MediaDriver mediaDriver;
    private final AgentInvoker invoker;
    private final List<Client> clients = new ArrayList<>();
    private long clientsServedNs = System.nanoTime();
    private volatile String lastError = "it was shut down";

    /** @param peerTimeout the control link's, which must expire before any of Aeron's own; zero for never */
    EmbeddedMediaDriver(Path parent, Duration peerTimeout) {
        timeoutNs = (peerTimeout.isZero() ? Duration.ofDays(3650) : peerTimeout.plusSeconds(30)).toNanos();
        folder = new DriverFolder(parent);
        MediaDriver launched = null;
        try {
            launched = MediaDriver.launch(driverContext());
            mediaDriver = launched;
            invoker = launched.sharedAgentInvoker();
            local = connect(folder.driverDirectory().toString(), invoker);
        } catch (InternalError e) {
            // That is how the JVM reports a write to a mapped file that has no room.
            BraidException failure = folder.noRoomToStart();
            CloseHelper.quietCloseAll(launched, folder);
            throw failure;
        } catch (Exception e) {
            CloseHelper.quietCloseAll(launched, folder);
            throw new BraidException("Aeron's media driver cannot start in " + parent + ": " + e, e);
        }
    }

    private MediaDriver.Context driverContext() {
        return new MediaDriver.Context()
                .aeronDirectoryName(folder.driverDirectory().toString())
                .threadingMode(ThreadingMode.INVOKER)
                .asyncTaskExecutorThreads(0)
                .errorHandler(this::recordError)
                .termBufferSparseFile(false)
                .lowStorageWarningThreshold(0)
                .socketRcvbufLength(socketBufferBytes)
                .socketSndbufLength(socketBufferBytes)
                .initialWindowLength(socketBufferBytes / 2)
                .timerIntervalNs(TimeUnit.MILLISECONDS.toNanos(50))
                .publicationLingerTimeoutNs(0)
                .clientLivenessTimeoutNs(timeoutNs)
                .imageLivenessTimeoutNs(timeoutNs)
                .publicationUnblockTimeoutNs(2 * timeoutNs);
    }

    /** Asking Aeron for more than the kernel grants makes it lose packets and write to standard error. */
    private static int grantedSocketBufferBytes() {
        try (DatagramChannel probe = DatagramChannel.open()) {
            probe.setOption(StandardSocketOptions.SO_RCVBUF, WANTED_SOCKET_BUFFER_BYTES);
            probe.setOption(StandardSocketOptions.SO_SNDBUF, WANTED_SOCKET_BUFFER_BYTES);
            return Math.min(
                    probe.getOption(StandardSocketOptions.SO_RCVBUF), probe.getOption(StandardSocketOptions.SO_SNDBUF));
        } catch (IOException | UncheckedIOException e) {
            throw new BraidException("Aeron cannot open a UDP socket (" + e + "): check ulimit -n", e);
        }
    }

    /** Aeron's default handler would end the process. */
    private void recordError(Throwable error) {
        lastError = error.toString();
        Log.debug("Aeron: " + error);
    }

    private Client connect(String directory, @Nullable AgentInvoker ownDriver) {
        // Aeron has one timeout for finding a driver, which blocks, and for a driver's later silence.
        Aeron.Context context = new Aeron.Context() {
            @Override
            public Aeron.Context conclude() {
                return super.conclude().driverTimeoutMs(TimeUnit.NANOSECONDS.toMillis(timeoutNs));
            }
        };
        Client client = new Client(Aeron.connect(context.aeronDirectoryName(directory)
                .driverTimeoutMs(CONNECT_TIMEOUT_MS)
                .useConductorAgentInvoker(true)
                .driverAgentInvoker(ownDriver)
                .clientLock(NoOpLock.INSTANCE)
                .errorHandler(this::recordError)
                .resourceLingerDurationNs(0)));
        clients.add(client);
        return client;
    }

    /** A client of the driver in {@code directory}, to be given back through {@link #release}. */
    Client attach(String directory) {
        for (Client client : clients) {
            if (!client.aeron.isClosed()
                    && client.aeron.context().aeronDirectoryName().equals(directory)) {
                client.users++;
                return client;
            }
        }
        return connect(directory, null);
    }

    void release(Client client) {
        if (--client.users == 0) {
            clients.remove(client);
            CloseHelper.quietClose(client.aeron);
        }
    }

    /** Binds a UDP channel for as long as the driver runs; false if its port is taken. */
    boolean reserveChannel(String channel) {
        lock.lock();
        try {
            return local.aeron.addSubscription(channel, 0) != null;
        } catch (AeronException e) {
            return false;
        } finally {
            lock.unlock();
        }
    }

    /** Runs the driver until it has nothing to do, or for a while. Needs the lock. */
    void work() {
        int cycles = 1;
        while (invoker.invoke() > 0 && cycles < MAX_CYCLES) {
            cycles++;
        }
        long nowNs = System.nanoTime();
        if (nowNs - clientsServedNs > CLIENT_INTERVAL_NS) {
            clientsServedNs = nowNs;
            for (int i = 0; i < clients.size(); i++) {
                clients.get(i).aeron.conductorAgentInvoker().invoke();
            }
        }
    }

    boolean isLost() {
        return invoker.isClosed() || local.aeron.isClosed();
    }

    BraidException lost() {
        return new BraidException("this process's Aeron media driver is lost (" + lastError
                + "): open the link again, which starts another");
    }

    String lastError() {
        return lastError;
    }

    @Override
    public void close() {
        lock.lock();
        try {
            clients.forEach(client -> CloseHelper.quietClose(client.aeron));
            clients.clear();
            CloseHelper.quietCloseAll(mediaDriver, folder);
        } finally {
            lock.unlock();
        }
    }
}
