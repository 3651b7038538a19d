package io.braid.internal.cli.stat;

import io.braid.internal.cli.text.Units;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.ServerLoad;
import io.braid.internal.spi.StatsSink.Waiting;
import io.braid.internal.stats.CounterSnapshot;
import io.braid.internal.stats.CounterSnapshot.Link;
import io.braid.internal.stats.CounterSnapshot.Peer;
import io.braid.internal.stats.PeerTotals;
import io.braid.internal.stats.ProcessCounter;
import io.braid.internal.util.Log;
import java.math.BigDecimal;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Snapshots in Prometheus' text format. Each engine has series of its own, since a sum would fall when one closes.
 */
final class PrometheusText {
    private static final int NS_DIGITS = 9;

    enum Metric {
        PROCESSES("gauge", "Processes whose counters were read."),
        SNAPSHOT_AGE_SECONDS("gauge", "Time since the process wrote its counters, which it does twice a second."),
        SENT_BYTES_TOTAL("counter", "Payload sent."),
        RECEIVED_BYTES_TOTAL("counter", "Payload received."),
        SENT_WIRE_BYTES_TOTAL("counter", "What the payload sent took on the wire, after compression."),
        RECEIVED_WIRE_BYTES_TOTAL("counter", "What the payload received took on the wire."),
        RESENT_BYTES_TOTAL("counter", "Payload sent again because its stream was lost or replaced."),
        REDIALS_TOTAL("counter", "Streams that were lost or replaced."),
        STRANGERS_TOTAL("counter", "Connections that were turned away."),
        LINKS("gauge", "Live links."),
        WAIT_RATIO("gauge", "Recent share of the time with a send or receive open. A job's straggler has the lowest."),
        PEER_BUSY_RATIO("gauge", "Recent share of the time with data on its way from another host."),
        PEER_SPEED_BYTES_PER_SECOND("gauge", "Recent throughput while data was on its way from another host."),
        PEER_BYTES_TOTAL("counter", "Payload sent to the peer, or received from it."),
        PEER_BYTES_PER_SECOND("gauge", "Throughput in the last half second."),
        PEER_STREAMS("gauge", "Open TCP connections."),
        PEER_SLOW_STREAMS("gauge", "Streams below a third of the rate of their link's fastest."),
        PEER_REDIALS_TOTAL("counter", "Streams to the peer that were lost or replaced."),
        PEER_RETRANSMITS_TOTAL("counter", "TCP segments that the kernel sent again."),
        PEER_DAMAGED_FRAMES_TOTAL("counter", "Frames from the peer that failed their checksum, and were sent again."),
        PEER_WAIT_SECONDS_TOTAL("counter", "Time in which a link waited for this, by samples."),
        PEER_STALLED_SECONDS("gauge", "The longest that a link has now waited for this with nothing moved."),
        OPERATION_DURATION_SECONDS("summary", "Completed operations of Java communicators."),
        OPERATION_LONGEST_SECONDS("gauge", "The slowest of those operations."),
        REDUCER_GROUPS("gauge", "Groups on a reduction server."),
        REDUCER_MEMORY_BYTES("gauge", "Memory that those groups hold."),
        REDUCER_MEMORY_LIMIT_BYTES("gauge", "Memory that they may hold."),
        REDUCER_INPUT_BYTES_TOTAL("counter", "Data that a reduction server has summed, from all ranks together."),
        REDUCER_REFUSED_RANKS_TOTAL("counter", "Ranks that a reduction server had no place for.");

        final String type;
        final String help;

        Metric(String type, String help) {
            this.type = type;
            this.help = help;
        }

        String fullName() {
            return "braid_" + Units.word(this);
        }
    }

    /** By what follows the metric's name on a sample's line. */
    private final Map<Metric, Map<String, BigDecimal>> samples = new EnumMap<>(Metric.class);

    private PrometheusText() {}

    static String render(List<CounterSnapshot> processes, long nowMs) {
        PrometheusText text = new PrometheusText();
        text.add(
                Metric.PROCESSES,
                "",
                processes.stream().map(CounterSnapshot::pid).distinct().count());
        processes.forEach(process -> text.addProcess(process, nowMs));
        StringBuilder out = new StringBuilder();
        text.samples.forEach((metric, series) -> {
            String name = metric.fullName();
            out.append("# HELP " + name + " " + metric.help + "\n# TYPE " + name + " " + metric.type + "\n");
            series.forEach((labels, value) ->
                    out.append(name + labels + " " + value.stripTrailingZeros().toPlainString() + "\n"));
        });
        return out.toString();
    }

    private void addProcess(CounterSnapshot process, long nowMs) {
        String own =
                "{job=" + quote(process.job()) + ",rank=" + quote(process.rank() < 0 ? "" : process.rank()) + ",pid="
                        + quote(process.pid()) + (process.engine() == 0 ? "" : ",transport=" + quote(process.engine()));
        String labels = own + "}";
        raise(Metric.SNAPSHOT_AGE_SECONDS, labels, Math.max(0, nowMs - process.timeMs()) * 1_000_000);
        Map.of(
                        Metric.SENT_BYTES_TOTAL, ProcessCounter.BYTES_SENT,
                        Metric.RECEIVED_BYTES_TOTAL, ProcessCounter.BYTES_RECEIVED,
                        Metric.SENT_WIRE_BYTES_TOTAL, ProcessCounter.WIRE_BYTES_SENT,
                        Metric.RECEIVED_WIRE_BYTES_TOTAL, ProcessCounter.WIRE_BYTES_RECEIVED,
                        Metric.RESENT_BYTES_TOTAL, ProcessCounter.RESENT_BYTES,
                        Metric.REDIALS_TOTAL, ProcessCounter.REDIALS,
                        Metric.STRANGERS_TOTAL, ProcessCounter.STRANGERS)
                .forEach((metric, total) -> add(metric, labels, process.totals().getOrDefault(total, 0L)));
        add(Metric.LINKS, labels, process.links().size() + process.omittedLinks());
        if (process.waitShare() >= 0) {
            raise(Metric.WAIT_RATIO, labels, Math.round(process.waitShare() * 1e9));
        }
        ServerLoad server = process.server();
        if (server != null) {
            add(Metric.REDUCER_GROUPS, labels, server.groups());
            add(Metric.REDUCER_MEMORY_BYTES, labels, server.memoryBytes());
            add(Metric.REDUCER_MEMORY_LIMIT_BYTES, labels, server.memoryLimitBytes());
            add(Metric.REDUCER_INPUT_BYTES_TOTAL, labels, server.inputBytes());
            add(Metric.REDUCER_REFUSED_RANKS_TOTAL, labels, server.refusedRanks());
        }
        Set<String> peers = new HashSet<>();
        for (Peer peer : process.peers()) {
            peers.add(peerLabels(peer.name(), peer.sending()));
            addPeer(own + peerLabels(peer.name(), peer.sending()), peer);
        }
        for (Link link : process.links()) {
            if (link.role() != LinkRole.FAILURE_DETECTION) {
                String named = peerLabels(PeerTotals.nameOf(link.peer()), link.sending());
                addLink(own + (peers.contains(named) ? named : peerLabels(PeerTotals.OTHER, link.sending())), link);
            }
        }
        process.operations().forEach((method, sums) -> {
            String operation = own + ",operation=" + quote(method) + "}";
            addNs(Metric.OPERATION_DURATION_SECONDS, "_sum" + operation, sums.totalNs());
            add(Metric.OPERATION_DURATION_SECONDS, "_count" + operation, sums.count());
            raise(Metric.OPERATION_LONGEST_SECONDS, operation, sums.longestNs());
        });
    }

    private void addPeer(String labels, Peer peer) {
        add(Metric.PEER_BYTES_TOTAL, labels + "}", peer.bytes());
        add(Metric.PEER_DAMAGED_FRAMES_TOTAL, labels + "}", peer.damagedFrames());
        if (peer.sending()) {
            add(Metric.PEER_REDIALS_TOTAL, labels + "}", peer.redials());
            add(Metric.PEER_RETRANSMITS_TOTAL, labels + "}", peer.retransmits());
        }
        if (peer.speed() > 0) {
            raise(Metric.PEER_BUSY_RATIO, labels + "}", Math.round(peer.busyShare() * 1e9));
            add(Metric.PEER_SPEED_BYTES_PER_SECOND, labels + "}", peer.speed());
        }
        peer.waitedNs().forEach((waiting, waitedNs) -> {
            addNs(Metric.PEER_WAIT_SECONDS_TOTAL, waitingFor(labels, waiting), waitedNs);
            raise(Metric.PEER_STALLED_SECONDS, waitingFor(labels, waiting), 0);
        });
    }

    private void addLink(String labels, Link link) {
        add(Metric.PEER_BYTES_PER_SECOND, labels + "}", link.throughput());
        add(Metric.PEER_STREAMS, labels + "}", link.streams().size());
        if (link.sending()) {
            long slow = link.streams().stream()
                    .filter(stream -> SymptomDetector.detect(link, stream).isPresent())
                    .count();
            add(Metric.PEER_SLOW_STREAMS, labels + "}", slow);
        }
        boolean idle = link.waiting() == Waiting.PEER && SymptomDetector.isStandingBy(link);
        if (link.waiting() != Waiting.NOTHING && !idle) {
            raise(Metric.PEER_STALLED_SECONDS, waitingFor(labels, link.waiting()), link.stalledNs());
        }
    }

    private static String peerLabels(String peer, boolean sending) {
        return ",peer=" + quote(peer) + ",direction=" + quote(sending ? "send" : "receive");
    }

    private static String waitingFor(String labels, Waiting waiting) {
        return labels + ",waiting_for=" + quote(Units.word(waiting)) + "}";
    }

    private static String quote(Object value) {
        return '"' + Log.printable(value.toString()).replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    private void add(Metric metric, String labels, long count) {
        series(metric).merge(labels, BigDecimal.valueOf(count), BigDecimal::add);
    }

    private void addNs(Metric metric, String labels, long timeNs) {
        series(metric).merge(labels, BigDecimal.valueOf(timeNs, NS_DIGITS), BigDecimal::add);
    }

    /** Keeps the largest of the values, which are nanoseconds or shares. */
    private void raise(Metric metric, String labels, long billionths) {
        series(metric).merge(labels, BigDecimal.valueOf(billionths, NS_DIGITS), BigDecimal::max);
    }

    private Map<String, BigDecimal> series(Metric metric) {
        return samples.computeIfAbsent(metric, unused -> new LinkedHashMap<>());
    }
}
