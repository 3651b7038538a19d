package io.braid.internal.cli.stat;

import io.braid.internal.cli.text.AnsiStyle;
import io.braid.internal.cli.text.Units;
import io.braid.internal.stats.CounterSnapshot;
import io.braid.internal.stats.CounterSnapshot.Link;
import io.braid.internal.stats.CounterSnapshot.Stream;
import io.braid.internal.stats.ProcessCounter;
import io.braid.internal.util.Log;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Snapshots for people. Whatever has a symptom comes first, so that it is on the first screen. */
final class StatTable {
    private final List<String> lines = new ArrayList<>();
    private final boolean showIdle;
    private final long nowMs;

    private StatTable(boolean showIdle, long nowMs) {
        this.showIdle = showIdle;
        this.nowMs = nowMs;
    }

    static List<String> render(List<CounterSnapshot> processes, boolean showIdle, long nowMs) {
        StatTable table = new StatTable(showIdle, nowMs);
        processes.stream()
                .sorted(Comparator.comparing((CounterSnapshot process) ->
                                SymptomDetector.detect(process, nowMs).isEmpty())
                        .thenComparing(process -> process.links().stream().allMatch(StatTable::isHealthy))
                        .thenComparing(CounterSnapshot::pid))
                .forEach(table::addProcess);
        return table.lines;
    }

    /** A slow stream does not count, as Braid replaces it by itself. */
    static long markedLinks(List<CounterSnapshot> processes) {
        return processes.stream()
                .flatMap(process -> process.links().stream())
                .filter(link -> SymptomDetector.detect(link).isPresent())
                .count();
    }

    private static boolean isHealthy(Link link) {
        return SymptomDetector.detect(link).isEmpty()
                && link.streams().stream()
                        .allMatch(stream -> SymptomDetector.detect(link, stream).isEmpty());
    }

    private static boolean isBusy(Link link) {
        return link.throughput() > 0 || (link.openRequests() > 0 && !SymptomDetector.isStandingBy(link));
    }

    private void addProcess(CounterSnapshot process) {
        if (!lines.isEmpty()) {
            lines.add("");
        }
        String title = "pid " + process.pid() + " (" + Log.printable(process.process()) + ")";
        lines.add(AnsiStyle.BOLD.apply(title) + ": "
                + Units.count(process.links().size() + process.omittedLinks(), "link")
                + ", sent " + carried(process, ProcessCounter.BYTES_SENT, ProcessCounter.WIRE_BYTES_SENT)
                + ", received " + carried(process, ProcessCounter.BYTES_RECEIVED, ProcessCounter.WIRE_BYTES_RECEIVED)
                + ", " + Units.count(total(process, ProcessCounter.REDIALS), "redial"));
        Optional<String> frozen = SymptomDetector.detect(process, nowMs);
        if (frozen.isPresent()) {
            add("", frozen);
            if (!showIdle) {
                return;
            }
        }
        List<Link> shown = process.links().stream()
                .filter(link -> showIdle || !isHealthy(link) || isBusy(link))
                .sorted(Comparator.comparing(StatTable::isHealthy)
                        .thenComparing(Link::peer)
                        .thenComparing(Link::id))
                .toList();
        shown.forEach(this::addLink);
        if (shown.size() < process.links().size()) {
            lines.add("  " + Units.count(process.links().size() - shown.size(), "idle link") + " (--all shows them)");
        }
        if (process.omittedLinks() > 0) {
            lines.add("  " + Units.count(process.omittedLinks(), "more link") + ", for which the file has no room");
        }
    }

    private void addLink(Link link) {
        String state = switch (link.waiting()) {
            case NOTHING -> "no request open";
            case CONNECTION -> "waits for a connection";
            case NETWORK -> "waits for the network";
            case PEER -> "waits for the peer";
            case CALLER -> "waits for this process";
        };
        lines.add("  " + (link.sending() ? "to " : "from ")
                + Log.printable(link.peer() + " by " + link.backend()
                        + (link.cipher().isEmpty() ? "" : " with " + link.cipher())));
        add(
                "    " + Units.rate(link.throughput())
                        + (link.sending() ? ", " + Units.count(link.redials(), "redial") : "") + ", " + state,
                SymptomDetector.detect(link));
        if (!link.streams().isEmpty()) {
            lines.add(row("stream", "interface:port", "throughput", "rate", "rtt", "retrans"));
        }
        for (Stream stream : link.streams()) {
            add(
                    row(
                            stream.id(),
                            Log.printable(stream.device()) + ":" + stream.localPort(),
                            Units.rate(stream.throughput()),
                            stream.rate() == 0 ? "-" : Units.rate(stream.rate()),
                            stream.roundTripNs() == 0 ? "-" : Units.time(stream.roundTripNs()),
                            stream.retransmits()),
                    SymptomDetector.detect(link, stream));
        }
    }

    private void add(String line, Optional<String> symptom) {
        lines.add(line
                + symptom.map(text -> "  " + AnsiStyle.ERROR.apply("<< " + text))
                        .orElse(""));
    }

    private static String row(Object... cells) {
        return String.format(Locale.ROOT, "    %6s %-14s %10s %10s %8s %7s", cells);
    }

    private static String carried(CounterSnapshot process, ProcessCounter payload, ProcessCounter wire) {
        return Units.carried(total(process, payload), total(process, wire));
    }

    private static long total(CounterSnapshot process, ProcessCounter total) {
        return process.totals().getOrDefault(total, 0L);
    }
}
