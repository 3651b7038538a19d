package io.braid.internal.cli.doctor.probe;

import io.braid.BraidException;
import io.braid.WaitTimeoutException;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import java.time.Duration;
import java.util.Arrays;
import org.agrona.concurrent.YieldingIdleStrategy;
import org.jspecify.annotations.Nullable;

/** A link each way to one peer, and the measurements on them. No wait is longer than the timeout. */
public final class LinkProbe implements AutoCloseable {
    private static final int SMALL_BYTES = 8;
    private static final int BULK_BYTES = 512 << 10;
    private static final int WINDOW = 8;
    private static final int ROUND_TRIPS = 101;
    private static final int LOOPS = 200;
    private static final long PING_NS = 500_000_000;

    /** A link needs some of this time to widen, so only its second half counts. */
    private static final long BULK_NS = 1_000_000_000;

    private final Acceptor acceptor;
    private final Duration timeout;
    private final Channel out;
    private final long sendMemory;
    private final long receiveMemory;
    private @Nullable Channel in;
    private String step = "a message";

    public LinkProbe(Engine engine, Acceptor acceptor, byte[] peerAddress, Duration timeout) {
        this.acceptor = acceptor;
        this.timeout = timeout;
        out = engine.connect(0, peerAddress);
        sendMemory = Memory.allocate(2L * BULK_BYTES);
        receiveMemory = sendMemory + BULK_BYTES;
        Memory.fill(sendMemory, 2L * BULK_BYTES, (byte) 0);
    }

    /**
     * Waits for both links.
     *
     * @return whether the peer's has arrived too; if not, the peer has that to report
     * @throws BraidException if the link to the peer cannot be made
     */
    boolean connect() {
        Deadline deadline = Deadline.after(timeout);
        try (Wakeup wakeup = new Wakeup()) {
            while (true) {
                if (in == null) {
                    acceptor.signalOnProgress(wakeup);
                }
                out.signalOnProgress(wakeup);
                in = in == null ? acceptor.accept() : in;
                if (out.isConnected() && (in != null || deadline.passed())) {
                    return in != null;
                }
                if (deadline.passed()) {
                    throw new WaitTimeoutException("no answer from " + out.peer() + " within " + deadline);
                }
                wakeup.await(deadline);
            }
        }
    }

    /** With itself as the peer. It also has the JVM compile the code that later probes time. */
    public void selfTest() {
        connect();
        for (int i = 1; i <= LOOPS; i++) {
            int sizeBytes = i % 2 == 0 ? BULK_BYTES : SMALL_BYTES;
            Memory.putLong(sendMemory + sizeBytes - Long.BYTES, i);
            in().post(receiveMemory, BULK_BYTES);
            out.post(sendMemory, sizeBytes);
            if (await(in()) != await(out) || Memory.getLong(receiveMemory + sizeBytes - Long.BYTES) != i) {
                throw new BraidException("message " + i + " arrived damaged");
            }
        }
    }

    /** The median round trip in ns. The peer runs {@link #echo}; an empty message ends it. */
    long ping() {
        long[] timesNs = new long[ROUND_TRIPS];
        long endNs = System.nanoTime() + PING_NS;
        int count = 0;
        do {
            long startNs = System.nanoTime();
            send(SMALL_BYTES);
            receive();
            timesNs[count++] = System.nanoTime() - startNs;
        } while (count < ROUND_TRIPS && System.nanoTime() - endNs < 0);
        send(0);
        Arrays.sort(timesNs, 0, count);
        return timesNs[count / 2];
    }

    void echo() {
        while (receive() > 0) {
            send(SMALL_BYTES);
        }
    }

    /** Sends bulk data for a while. The window opens slowly, so that a very slow link is not given a long queue. */
    void sendBulk() {
        step = "a large message to " + out.peer();
        long endNs = System.nanoTime() + BULK_NS;
        int open = 0;
        int window = 1;
        do {
            for (; open < window && System.nanoTime() - endNs < 0; open++) {
                out.post(sendMemory, BULK_BYTES);
            }
            await(out);
            window = Math.min(window + 1, WINDOW);
        } while (--open > 0 || System.nanoTime() - endNs < 0);
        // One for each receive that the peer has open, so that none is left.
        for (int i = 0; i < WINDOW; i++) {
            send(0);
        }
    }

    /** Takes the peer's {@link #sendBulk}, and returns its rate in bytes per second. */
    long receiveBulk() {
        step = "a large message from " + out.peer();
        for (int i = 0; i < WINDOW; i++) {
            in().post(receiveMemory, BULK_BYTES);
        }
        long startNs = System.nanoTime();
        long fromNs = startNs;
        long toNs = startNs;
        long bytes = 0;
        for (int open = WINDOW; open > 0; ) {
            if (await(in()) == 0) {
                open--;
                continue;
            }
            in().post(receiveMemory, BULK_BYTES);
            if (toNs - startNs < BULK_NS / 2) {
                fromNs = toNs;
                bytes = 0;
            }
            toNs = System.nanoTime();
            bytes += BULK_BYTES;
        }
        return (long) (bytes * 1e9 / Math.max(1, toNs - fromNs));
    }

    @Override
    public void close() {
        out.close();
        if (in != null) {
            in.close();
        }
        Memory.free(sendMemory);
    }

    private void send(int sizeBytes) {
        out.post(sendMemory, sizeBytes);
        await(out);
    }

    private long receive() {
        in().post(receiveMemory, BULK_BYTES);
        return await(in());
    }

    private Channel in() {
        if (in == null) {
            throw new WaitTimeoutException("no link arrived");
        }
        return in;
    }

    private long await(Channel channel) {
        Deadline deadline = Deadline.after(timeout);
        for (long sizeBytes = channel.poll(); ; sizeBytes = channel.poll()) {
            if (sizeBytes != Channel.PENDING) {
                return sizeBytes;
            }
            if (deadline.passed()) {
                throw new WaitTimeoutException(step + " did not get through within " + deadline);
            }
            // It measures round trips, so it never sleeps.
            YieldingIdleStrategy.INSTANCE.idle();
        }
    }
}
