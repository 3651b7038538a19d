package io.braid.internal.protocol.sweep;

import java.util.ArrayDeque;
import java.util.TreeMap;
import java.util.function.LongConsumer;

/**
 * One direction of a TCP connection, in bursts of packets: a token bucket for the flow's cap, a congestion window with
 * slow start, loss and retransmission, and a bound on what it keeps in its host's queue. It carries positions only.
 */
final class TcpModel {
    private static final int PACKET_BYTES = 8948;
    private static final int MAX_BURST_BYTES = 64 << 10;
    private static final int BUCKET_BYTES = 96 << 10;
    private static final int BURSTS_IN_HOST = 2;
    private static final long IDLE_RESTART_NS = 200_000_000;
    private static final long TAIL_PROBE_NS = 2_000_000;
    private static final long POLICER_BUCKET_NS = 20_000_000;

    private record Burst(long start, int bytes) {}

    private final SwitchedNetwork network;
    private final Events events;
    private final SwitchedNetwork.Host from;
    private final SwitchedNetwork.Host to;
    private final int route;
    private final LongConsumer onArrived;
    private final ArrayDeque<Burst> lost = new ArrayDeque<>();
    private final TreeMap<Long, Long> outOfOrder = new TreeMap<>();
    private double windowBytes = 10 * PACKET_BYTES;
    private double thresholdBytes = Double.MAX_VALUE;
    private long written;
    private long sent;
    private long arrived;
    private long inFlightBytes;
    private long recoveredAt;
    private int burstsInHost;
    private long bucketEmptyNs = Long.MIN_VALUE;
    private long sentNs;
    private boolean closed;

    /** @param onArrived told each new position up to which all bytes have come */
    TcpModel(
            SwitchedNetwork network,
            SwitchedNetwork.Host from,
            SwitchedNetwork.Host to,
            int route,
            LongConsumer onArrived) {
        this.network = network;
        this.events = network.events;
        this.from = from;
        this.to = to;
        this.route = route;
        this.onArrived = onArrived;
    }

    void write(long bytes) {
        if (inFlightBytes == 0 && events.nowNs - sentNs > IDLE_RESTART_NS) {
            windowBytes = 10 * PACKET_BYTES;
        }
        written += bytes;
        send();
    }

    void close() {
        closed = true;
    }

    private void send() {
        while (!closed
                && burstsInHost < BURSTS_IN_HOST
                && inFlightBytes < windowBytes
                && (sent < written || !lost.isEmpty())) {
            double cap = network.flowCap.applyAsDouble(route);
            Burst burst = lost.isEmpty() ? nextBurst(Math.min(cap, network.lineRate)) : lost.remove();
            inFlightBytes += burst.bytes;
            burstsInHost++;
            sentNs = events.nowNs;
            long bucketNs = network.policed ? POLICER_BUCKET_NS : (long) (BUCKET_BYTES / cap);
            long emptyNs = Math.max(bucketEmptyNs, sentNs - bucketNs) + (long) (burst.bytes / cap);
            boolean dropped = network.policed && emptyNs > sentNs;
            bucketEmptyNs = dropped ? bucketEmptyNs : emptyNs;
            events.at(
                    dropped ? sentNs : emptyNs,
                    () -> events.at(dropped ? sentNs : from.egress.add(burst.bytes), () -> onLeftHost(burst, dropped)));
        }
    }

    /** Linux sizes its bursts to about a millisecond of the flow, and defers them rather than send small ones. */
    private Burst nextBurst(double rate) {
        // Larger ones than it has keep the simulation of a fast network short.
        double maxBytes = Math.max(MAX_BURST_BYTES, network.lineRate * 100e3);
        double fitting = Math.max(PACKET_BYTES, Math.min(rate * 1e6, windowBytes / 3));
        Burst burst = new Burst(sent, (int) Math.min((double) (written - sent), Math.min(fitting, maxBytes)));
        sent += burst.bytes;
        return burst;
    }

    private void onLeftHost(Burst burst, boolean dropped) {
        burstsInHost--;
        if (dropped
                || to.port.delayNs() > network.portQueueNs
                || network.random.nextDouble() < network.lossRate * Math.max(1, burst.bytes / PACKET_BYTES)) {
            long noticedNs = to.port.delayNs() + network.oneWayNs + network.latencyNs(to, from);
            // A policer drops the following bursts too, so only a probe of the tail finds the loss.
            events.at(events.nowNs + noticedNs + (dropped ? TAIL_PROBE_NS : 0), () -> onLost(burst));
        } else {
            events.at(to.port.add(burst.bytes) + network.oneWayNs, () -> onReceived(burst));
        }
        send();
    }

    private void onReceived(Burst burst) {
        outOfOrder.put(burst.start, burst.start + burst.bytes);
        for (Long end = outOfOrder.remove(arrived); end != null; end = outOfOrder.remove(arrived)) {
            arrived = end;
        }
        onArrived.accept(arrived);
        events.at(events.nowNs + network.latencyNs(to, from), () -> onAcknowledged(burst));
    }

    private void onAcknowledged(Burst burst) {
        // A window that is not used does not grow.
        if (2 * inFlightBytes >= windowBytes) {
            windowBytes += windowBytes < thresholdBytes ? burst.bytes : PACKET_BYTES * burst.bytes / windowBytes;
        }
        inFlightBytes -= burst.bytes;
        send();
    }

    private void onLost(Burst burst) {
        if (burst.start >= recoveredAt) {
            recoveredAt = sent;
            thresholdBytes = Math.max(2 * PACKET_BYTES, 0.7 * windowBytes);
            windowBytes = thresholdBytes;
        }
        inFlightBytes -= burst.bytes;
        lost.add(burst);
        send();
    }
}
