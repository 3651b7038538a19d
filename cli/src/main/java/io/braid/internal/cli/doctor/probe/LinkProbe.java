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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.agrona.concurrent.YieldingIdleStrategy;
import org.jspecify.annotations.Nullable;

/** Links each way to one peer, and the measurements on them. No wait is longer than the timeout. */
public final class LinkProbe implements AutoCloseable {
    static final int BULK_BYTES = 512 << 10;

    /** The receives that are open on each link. */
    static final int WINDOW = 8;

    private static final int SMALL_BYTES = 8;
    private static final int ROUND_TRIPS = 101;
    private static final int MIN_ROUND_TRIPS = 7;
    private static final int LOOPS = 200;
    private static final long PING_NS = 500_000_000;

    private final Engine engine;
    private final byte[] peerAddress;
    private final Acceptor acceptor;
    private final Duration timeout;
    private final Channel out;
    private final long sendMemory;
    private final long receiveMemory;
    private @Nullable Channel in;
    private final List<Channel> moreLinks = new ArrayList<>();
    private boolean receiving;

    public LinkProbe(Engine engine, Acceptor acceptor, byte[] peerAddress, Duration timeout) {
        this.engine = engine;
        this.peerAddress = peerAddress;
        this.acceptor = acceptor;
        this.timeout = timeout;
        out = engine.connect(0, peerAddress);
        sendMemory = Memory.allocate(2L * BULK_BYTES);
        receiveMemory = sendMemory + BULK_BYTES;
        // Noise, so that the rates are the network's and not the compression's.
        SplittableRandom noise = new SplittableRandom(0);
        for (int at = 0; at < BULK_BYTES; at += Long.BYTES) {
            Memory.putLong(sendMemory + at, noise.nextLong());
        }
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
        openReceives();
        long[] timesNs = new long[ROUND_TRIPS];
        long endNs = System.nanoTime() + PING_NS;
        int count = 0;
        do {
            long startNs = System.nanoTime();
            send(SMALL_BYTES);
            receive();
            timesNs[count++] = System.nanoTime() - startNs;
        } while (count < MIN_ROUND_TRIPS || (count < ROUND_TRIPS && System.nanoTime() - endNs < 0));
        send(0);
        Arrays.sort(timesNs, 0, count);
        return timesNs[count / 2];
    }

    void echo() {
        openReceives();
        while (receive() > 0) {
            send(SMALL_BYTES);
        }
    }

    /** Follows {@link #ping} and {@link #echo}. The peer runs {@link #receiveBulk}. */
    FlowRates sendBulk(boolean compareFlows, long roundTripNs) {
        List<Channel> flows = new ArrayList<>(List.of(out));
        int count = compareFlows && FlowProbe.usesTcp(engine) ? FlowRates.FLOWS : 1;
        while (flows.size() < count) {
            Channel link = engine.connect(0, peerAddress);
            moreLinks.add(link);
            flows.add(link);
            link.post(sendMemory, SMALL_BYTES);
        }
        flows.subList(1, count).forEach(this::await);
        FlowRates rates = new FlowProbe(engine, sendMemory, timeout, roundTripNs).measure(flows);
        send(0);
        return rates;
    }

    /** Takes the peer's {@link #sendBulk}, up to its empty message. */
    void receiveBulk() {
        List<Channel> flows = new ArrayList<>(List.of(in()));
        for (Deadline deadline = Deadline.after(timeout); !deadline.passed(); YieldingIdleStrategy.INSTANCE.idle()) {
            Channel accepted = acceptor.accept();
            if (accepted != null) {
                moreLinks.add(accepted);
                flows.add(accepted);
                fillWindow(accepted);
            }
            for (Channel flow : flows) {
                long sizeBytes = flow.poll();
                if (sizeBytes == 0) {
                    return;
                } else if (sizeBytes != Channel.PENDING) {
                    flow.post(receiveMemory, BULK_BYTES);
                    deadline = Deadline.after(timeout);
                }
            }
        }
        throw new WaitTimeoutException(
                "data from " + out.peer() + " did not get through within " + Deadline.after(timeout));
    }

    @Override
    public void close() {
        moreLinks.forEach(Channel::close);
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

    /** Receives stay open ahead of the messages, or each round trip would include the wait for one. */
    private void openReceives() {
        if (!receiving) {
            receiving = true;
            fillWindow(in());
        }
    }

    private void fillWindow(Channel link) {
        for (int i = 0; i < WINDOW; i++) {
            link.post(receiveMemory, BULK_BYTES);
        }
    }

    private long receive() {
        long sizeBytes = await(in());
        in().post(receiveMemory, BULK_BYTES);
        return sizeBytes;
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
                throw new WaitTimeoutException("a message did not get through within " + deadline);
            }
            // It measures round trips, so it never sleeps.
            YieldingIdleStrategy.INSTANCE.idle();
        }
    }
}
