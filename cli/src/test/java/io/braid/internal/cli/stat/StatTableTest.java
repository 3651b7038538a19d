package io.braid.internal.cli.stat;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.StatsSink.Waiting;
import io.braid.internal.stats.CounterSnapshot;
import io.braid.internal.stats.CounterSnapshot.Link;
import io.braid.internal.stats.CounterSnapshot.Stream;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StatTableTest {
    private static final long SECOND = 1_000_000_000;

    @Test
    void shouldPutTheLinkWithASlowStreamFirstAndMarkOnlyThatStream() {
        List<String> lines = StatTable.render(List.of(process(busy("a", 30, 31), busy("b", 30, 3, 31, 29))), false, 0);

        assertThat(lines.get(1)).contains("to b");
        assertThat(lines)
                .filteredOn(line -> line.contains("<<"))
                .singleElement()
                .asString()
                .contains("3.00 MB/s", "SLOW STREAM: 1/10");
    }

    @Test
    void shouldMarkEverySlowStreamWhenMostAreSlow() {
        assertThat(StatTable.render(List.of(process(busy("a", 3, 30, 3, 3, 9))), false, 0))
                .filteredOn(line -> line.contains("SLOW STREAM"))
                .hasSize(4);
    }

    @ParameterizedTest
    @CsvSource({
        "tcp, PEER, 0, LATE PEER: no receive for 30.0 s",
        "tcp, PEER, 16, LATE PEER",
        "tcp, PEER, 29, SILENT PEER",
        "ucx, PEER, 29, LATE PEER",
        "tcp, CALLER, 0, LATE HERE: no send",
        "tcp, NETWORK, 0, STALLED",
        "tcp, CONNECTION, 29, NO CONNECTION",
        "tcp, NOTHING, 29, 1 idle link"
    })
    void shouldSayWhoIsWaitedFor(String backend, Waiting waiting, long silentSeconds, String expected) {
        Link link = new Link(
                1,
                true,
                backend,
                "",
                "a",
                LinkRole.DATA,
                0,
                0,
                0,
                0,
                0,
                0,
                waiting,
                30 * SECOND,
                silentSeconds * SECOND,
                List.of());

        assertThat(String.join("\n", StatTable.render(List.of(process(link)), false, 0)))
                .contains(expected);
    }

    @Test
    void shouldMarkALinkThatKeepsLosingItsStreams() {
        Link link = new Link(
                1, true, "tcp", "", "a", LinkRole.DATA, 9, 9, 9, 1, 900, 300, Waiting.NETWORK, 0, 0, List.of());

        assertThat(StatTable.render(List.of(process(link)), false, 0).get(2)).contains("UNSTABLE: 300 redials");
    }

    @Test
    void shouldTakeACommunicatorsWatchLinkForIdle() {
        String peer = "rank 1, watch link at b";
        Link link = new Link(
                1,
                false,
                "tcp",
                "",
                peer,
                LinkRole.FAILURE_DETECTION,
                8,
                1,
                0,
                1,
                0,
                0,
                Waiting.PEER,
                30 * SECOND,
                0,
                List.of());

        assertThat(StatTable.render(List.of(process(link)), false, 0).get(1)).contains("1 idle link");
    }

    @Test
    void shouldMarkAProcessThatStoppedPublishing() {
        assertThat(StatTable.render(List.of(process()), false, 60_000).get(1)).contains("FROZEN");
    }

    @Test
    void shouldKeepAPeersNameText() {
        String name = "%s \"x\" \\ \033[2J\n@|bold y|@";
        List<CounterSnapshot> processes = List.of(process(busy(name, 1)));

        assertThat(StatTable.render(processes, true, 0).get(1)).contains("%s \"x\" \\ ?[2J?@|bold y|@");
        assertThat(PrometheusText.render(
                        List.of(new CounterSnapshot(
                                42, "python3", name, 3, 0, -1, 0, Map.of(), List.of(), 7, List.of(), Map.of(), null)),
                        0))
                .contains("braid_links{job=\"%s \\\"x\\\" \\\\ ?[2J?@|bold y|@\",rank=\"3\",pid=\"42\"} 7\n");
        String json = StatJson.render(processes, 0).toString();
        assertThat(json).matches("\\p{Print}+");
        assertThat(JsonParser.parseString(json).toString()).contains(new JsonPrimitive(name).toString());
    }

    private static CounterSnapshot process(Link... links) {
        return new CounterSnapshot(
                42, "python3", "train", -1, 0, -1, 0, Map.of(), List.of(links), 0, List.of(), Map.of(), null);
    }

    private static Link busy(String peer, long... ratesMb) {
        List<Stream> streams = Arrays.stream(ratesMb)
                .mapToObj(rate -> new Stream(rate, "eth0", 1, 0, 1, rate * 1_000_000, 1000, 0))
                .toList();
        return new Link(1, true, "tcp", "", peer, LinkRole.DATA, 1, 1, 1, 1, 0, 0, Waiting.NETWORK, 0, 0, streams);
    }
}
