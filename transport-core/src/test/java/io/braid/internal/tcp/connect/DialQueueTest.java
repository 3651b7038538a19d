package io.braid.internal.tcp.connect;

import static io.braid.internal.tcp.connect.DialQueue.MAX_IN_ALL;
import static io.braid.internal.tcp.connect.DialQueue.MAX_PER_PORT;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DialQueueTest {
    private final DialQueue<String> queue = new DialQueue<>();

    @Test
    void shouldBoundAPortsDialsAndLetThoseOfOpenLinksAndOtherPortsPass() {
        add(1, 1000);
        assertThat(started()).hasSize(MAX_PER_PORT);

        queue.add(port(1), "open link", true);
        queue.add(port(2), "other port", false);
        assertThat(started()).containsExactly("other port");

        queue.onFinished(port(1));
        queue.onFinished(port(1));
        assertThat(started()).containsExactly("open link", "1." + MAX_PER_PORT);
    }

    @Test
    void shouldBoundAllDialsAndServePortsInTurn() {
        for (int number = 1; number <= 16; number++) {
            add(number, 100);
        }
        assertThat(started()).hasSize(MAX_IN_ALL).contains("16.31").doesNotContain("1.32");

        queue.onFinished(port(16));
        assertThat(started()).containsExactly("1.32");
    }

    @Test
    void shouldNeverStartADialThatWasRemoved() {
        add(1, 2);
        add(2, 1);

        assertThat(queue.remove(dial -> dial.endsWith(".0"))).containsExactlyInAnyOrder("1.0", "2.0");

        assertThat(started()).containsExactly("1.1");
    }

    private void add(int number, int count) {
        for (int i = 0; i < count; i++) {
            queue.add(port(number), number + "." + i, false);
        }
    }

    private List<String> started() {
        return Stream.generate(queue::poll).takeWhile(Objects::nonNull).toList();
    }

    private static InetSocketAddress port(int number) {
        return new InetSocketAddress(number);
    }
}
