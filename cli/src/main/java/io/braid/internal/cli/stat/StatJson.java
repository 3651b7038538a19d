package io.braid.internal.cli.stat;

import io.braid.internal.cli.text.Json;
import io.braid.internal.cli.text.Units;
import io.braid.internal.stats.CounterSnapshot;
import io.braid.internal.stats.CounterSnapshot.Link;
import io.braid.internal.stats.CounterSnapshot.Stream;
import java.util.HexFormat;
import java.util.List;

/** Snapshots for programs. */
final class StatJson {
    private StatJson() {}

    static Json render(List<CounterSnapshot> processes, long nowMs) {
        return new Json()
                .put("time_ms", nowMs)
                .put("processes", processes.stream().map(p -> process(p, nowMs)).toList());
    }

    private static Json process(CounterSnapshot process, long nowMs) {
        Json totals = new Json();
        process.totals().forEach((total, count) -> totals.put(total.key(), count));
        return new Json()
                .put("pid", process.pid())
                .put("process", process.process())
                .put("job", process.job())
                .put("rank", process.rank() < 0 ? null : process.rank())
                .put("time_ms", process.timeMs())
                .put("symptom", SymptomDetector.detect(process, nowMs).orElse(null))
                .put("totals", totals)
                .put("omitted_links", process.omittedLinks())
                .put("links", process.links().stream().map(StatJson::link).toList());
    }

    private static Json link(Link link) {
        return new Json()
                .put("id", HexFormat.of().toHexDigits(link.id()))
                .put("direction", link.sending() ? "send" : "receive")
                .put("peer", link.peer())
                .put("backend", link.backend())
                .put("cipher", link.cipher().isEmpty() ? null : link.cipher())
                .put("bytes", link.bytes())
                .put("messages", link.messages())
                .put("throughput_bytes_per_s", link.throughput())
                .put("open_requests", link.openRequests())
                .put("redials", link.redials())
                .put("waiting_for", Units.word(link.waiting()))
                .put("stalled_ns", link.stalledNs())
                .put("silent_ns", link.silentNs())
                .put("symptom", SymptomDetector.detect(link).orElse(null))
                .put(
                        "streams",
                        link.streams().stream().map(s -> stream(link, s)).toList());
    }

    private static Json stream(Link link, Stream stream) {
        return new Json()
                .put("id", stream.id())
                .put("interface", stream.device())
                .put("local_port", stream.localPort())
                .put("bytes", stream.bytes())
                .put("throughput_bytes_per_s", stream.throughput())
                .put("rate_bytes_per_s", stream.rate())
                .put("round_trip_ns", stream.roundTripNs())
                .put("retransmits", stream.retransmits())
                .put("symptom", SymptomDetector.detect(link, stream).orElse(null));
    }
}
