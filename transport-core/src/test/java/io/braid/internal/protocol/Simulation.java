package io.braid.internal.protocol;

import io.braid.internal.codec.CodingPolicy;
import io.braid.internal.codec.WireRate;
import io.braid.internal.protocol.count.SharedInterface;
import io.braid.internal.protocol.count.StreamCount;
import io.braid.internal.protocol.count.StreamCountController;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntToDoubleFunction;
import org.agrona.concurrent.UnsafeBuffer;

/** The real sender and receiver, joined by connections with rates, delay and faults, in virtual time. */
final class Simulation {
    static final long MS = 1_000_000;
    static final long SECOND = 1000 * MS;

    private static final long DIAL_TIMEOUT_NS = 1500 * MS;

    /** How a path treats connections. */
    enum Reach {
        OPEN,
        SILENT,
        REFUSING,
        /** Only small packets pass. */
        MTU_HOLE,
        /** Large writes keep waiting for TCP's retransmission timeout. */
        LOSSY
    }

    /** A connection. The sender's end is null until the welcome has come back. */
    final class SimulatedConnection {
        final int number = connectionCount++;
        final LinkIo.Dial dial;
        final SimulatedByteStream forward = new SimulatedByteStream();
        final SimulatedByteStream back = new SimulatedByteStream();
        SimulatedEnd<OutStream>.Socket near;
        SimulatedEnd<InStream>.Socket far;
        long stalledUntilNs;
        private long phaseNs = nowNs;
        private boolean over;
        private double allowance = burstBytes;

        SimulatedConnection(LinkIo.Dial dial) {
            this.dial = dial;
        }

        void blackHole() {
            forward.blackHole = true;
            back.blackHole = true;
        }

        /** An end that the reset misses finds out when it next writes. */
        void reset(boolean tellsSender, boolean tellsReceiver) {
            blackHole();
            over = true;
            if (tellsSender && near != null) {
                near.brokenNs = nowNs;
            }
            if (tellsReceiver && far != null) {
                far.brokenNs = nowNs;
            }
        }
    }

    final SimulatedEnd<OutStream> near;
    final SimulatedEnd<InStream> far;
    final Sender sender;
    final Receiver receiver;
    final List<SimulatedConnection> connections = new ArrayList<>();
    final Reach[] reach;

    /** Whether a firewall rejects the receiver's own dials. */
    boolean oneWay;

    /** In bytes per nanosecond: of each path, and of each flow by the order of dialling. */
    final double[] pathRates;

    IntToDoubleFunction flowRate = number -> 1;

    /** What a new or rested flow may send at once, above its rate. */
    int burstBytes = 1;

    boolean zeroCopy;
    long delayNs = 50_000;
    long stepNs = 100_000;
    long nowNs = SECOND;
    int connectionCount;

    private final Random random;
    private final LinkOptions options;

    Simulation(long seed, LinkOptions options, int fixedStreams, boolean awkward, double... pathRates) {
        this.random = new Random(seed);
        this.options = options;
        this.pathRates = pathRates;
        reach = new Reach[pathRates.length];
        Arrays.fill(reach, Reach.OPEN);
        near = new SimulatedEnd<>(random, awkward);
        far = new SimulatedEnd<>(random, awkward);
        List<StreamCount> counts = new ArrayList<>();
        for (int path = 0; path < pathRates.length; path++) {
            counts.add(
                    fixedStreams == 0
                            ? new StreamCountController(new SharedInterface(
                                            new UnsafeBuffer(ByteBuffer.allocateDirect(SharedInterface.MEMORY_BYTES)),
                                            1))
                                    .join(1)
                            : StreamCount.share(fixedStreams, path, pathRates.length));
        }
        sender = new Sender(seed, near, options, counts, new WireRate(), nowNs);
        receiver = new Receiver(seed, far, options, new AtomicLong(), nowNs);
        near.end = sender;
        far.end = receiver;
    }

    static LinkOptions options(long peerTimeoutNs) {
        return new LinkOptions(
                peerTimeoutNs, 32 << 10, 1 << 20, 16 << 10, false, true, CodingPolicy.Mode.IN_SPARE_TIME);
    }

    void step() {
        nowNs += stepNs;
        near.step(nowNs);
        near.dials.forEach(dial -> connections.add(new SimulatedConnection(dial)));
        near.dials.clear();
        for (int path = 0; path < pathRates.length; path++) {
            carry(path);
        }
        connections.removeIf(this::advance);
        far.step(nowNs);
        for (LinkIo.Dial check : List.copyOf(far.dials)) {
            answerCheck(check);
        }
        far.dials.clear();
    }

    void run(long lengthNs) {
        for (long untilNs = nowNs + lengthNs; nowNs < untilNs; ) {
            step();
        }
    }

    /** Frees the native memory of both ends. */
    void close() {
        near.frozen = false;
        far.frozen = false;
        sender.close();
        receiver.close();
        while (!sender.isReleased() || !receiver.isReleased()) {
            step();
        }
    }

    /** Shares the path's rate among its flows, each up to its own. */
    private void carry(int path) {
        List<SimulatedConnection> hungry = new ArrayList<>();
        for (SimulatedConnection flow : connections) {
            if (flow.dial.path() == path && nowNs >= flow.stalledUntilNs && flow.forward.unsent() > 1400) {
                flow.forward.blackHole |= reach[path] == Reach.MTU_HOLE;
                flow.stalledUntilNs = reach[path] == Reach.LOSSY && random.nextInt(8) == 0 ? nowNs + 200 * MS : 0;
            }
            if (flow.dial.path() == path && nowNs >= flow.stalledUntilNs) {
                flow.back.send(Long.MAX_VALUE, nowNs + delayNs);
                flow.allowance = Math.min(flow.allowance, burstBytes) + flowRate.applyAsDouble(flow.number) * stepNs;
                hungry.add(flow);
            }
        }
        hungry.sort((a, b) -> Double.compare(demand(a), demand(b)));
        double left = pathRates[path] * stepNs;
        for (int i = 0; i < hungry.size(); i++) {
            SimulatedConnection flow = hungry.get(i);
            long sent = flow.forward.send((long) Math.min(demand(flow), left / (hungry.size() - i)), nowNs + delayNs);
            flow.allowance -= (double) sent;
            left -= (double) sent;
        }
    }

    private static double demand(SimulatedConnection flow) {
        return Math.min(flow.allowance, (double) flow.forward.unsent());
    }

    /** Moves a flow through its greeting and its end, and tells whether it is gone. */
    private boolean advance(SimulatedConnection flow) {
        if (flow.near == null) {
            return !near.frozen && greet(flow);
        }
        if (flow.over || (flow.near.ended && !flow.forward.blackHole) || (flow.far.ended && !flow.back.blackHole)) {
            if (flow.near.ended ? !flow.over : flow.back.unsent() > 0) {
                flow.far.brokenNs = Math.min(flow.far.brokenNs, nowNs + delayNs);
            }
            if (flow.far.ended ? !flow.over || flow.forward.unsent() > 0 : flow.forward.unsent() > 0) {
                flow.near.brokenNs = Math.min(flow.near.brokenNs, nowNs + delayNs);
            }
            // An aborted stream drops what it has not sent.
            flow.forward.blackHole |= flow.near.ended && !sender.isEnded();
        }
        return flow.near.ended && flow.far.ended;
    }

    private boolean greet(SimulatedConnection flow) {
        Reach path = reach[flow.dial.path()];
        long waitedNs = nowNs - flow.phaseNs;
        if (path == Reach.REFUSING || flow.over || waitedNs > DIAL_TIMEOUT_NS) {
            if (flow.far != null && !flow.forward.blackHole) {
                flow.far.brokenNs = nowNs;
            }
            sender.onDialFailed(flow.dial, path == Reach.REFUSING, "simulated", nowNs);
            return true;
        }
        if (path == Reach.SILENT || flow.forward.blackHole || far.frozen || waitedNs < 2 * delayNs) {
            return false;
        }
        if (flow.far == null && receiver.isEnded()) {
            sender.onCloseFrame(receiver.closeFrame(), nowNs);
            flow.over = true;
        } else if (flow.far == null) {
            InStream joined = receiver.onJoined(flow.dial.streamId(), flow.dial.primary(), reach.length, nowNs);
            flow.far = far.attach(joined, flow.forward, flow.back);
            flow.phaseNs = nowNs;
        } else {
            OutStream welcomed = sender.onWelcomed(flow.dial, waitedNs, options.heartbeatNs(), nowNs);
            if (welcomed == null) {
                flow.far.brokenNs = nowNs;
                return true;
            }
            flow.near = near.attach(welcomed, flow.back, flow.forward);
            flow.near.zeroCopy = zeroCopy && random.nextInt(4) > 0;
        }
        return false;
    }

    private void answerCheck(LinkIo.Dial check) {
        if (oneWay || reach[check.path()] == Reach.SILENT || reach[check.path()] == Reach.REFUSING || near.frozen) {
            receiver.onDialFailed(check, oneWay || reach[check.path()] == Reach.REFUSING, "simulated", nowNs);
        } else if (sender.isEnded()) {
            receiver.onCloseFrame(sender.closeFrame(), nowNs);
            receiver.onDialFailed(check, false, "ended", nowNs);
        } else {
            if (check.essential()) {
                sender.onChecked(nowNs);
            }
            receiver.onSenderAlive(check, nowNs);
        }
    }
}
