package io.braid.internal.protocol;

import static io.braid.internal.protocol.Simulation.MS;
import static io.braid.internal.protocol.Simulation.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.protocol.Simulation.Reach;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One of two paths passes greetings and little else, in virtual time. */
class ImpairedPathTest {
    private static final double PATH_RATE = 0.01;

    private final Simulation network = new Simulation(1, Simulation.options(0), 0, false, PATH_RATE, PATH_RATE);

    @AfterEach
    void close() {
        network.close();
    }

    @ParameterizedTest
    @CsvSource({"MTU_HOLE, 0, 0", "MTU_HOLE, 1, 0", "MTU_HOLE, 0, 1", "LOSSY, 0, 0", "LOSSY, 1, 0", "LOSSY, 1, 1"})
    void shouldLeaveThePathNameItAndComeBackOnceItWorks(Reach fault, int path, int afterSeconds) {
        network.stepNs = MS;
        SimulatedCallers traffic = new SimulatedCallers(network, 4, 100_000, number -> 100_000);
        traffic.stream(afterSeconds * SECOND + 1);
        network.reach[path] = fault;
        traffic.stream(3 * SECOND);

        assertThat(traffic.stream(10 * SECOND)).isGreaterThan(0.9 * PATH_RATE);
        assertThat(network.near.impairedPaths).containsExactly(path);

        network.reach[path] = Reach.OPEN;
        traffic.stream(9 * SECOND);
        assertThat(traffic.stream(SECOND)).as("more than one path can carry").isGreaterThan(1.3 * PATH_RATE);
    }

    @Test
    void shouldBlameNoPathForAPeerThatKeepsPausing() {
        network.stepNs = MS;
        SimulatedCallers traffic = new SimulatedCallers(network, 4, 100_000, number -> 100_000);
        for (int pause = 0; pause < 8; pause++) {
            traffic.stream(500 * MS);
            network.far.frozen = true;
            network.run(300 * MS * pause);
            network.far.frozen = false;
        }
        traffic.stream(500 * MS);

        assertThat(traffic.stream(SECOND)).isGreaterThan(1.3 * PATH_RATE);
        assertThat(network.near.impairedPaths).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"0", "1"})
    void shouldMoveSmallMessagesOffAnMtuHole(int path) {
        network.stepNs = MS;
        network.reach[path] = Reach.MTU_HOLE;
        SimulatedCallers traffic = new SimulatedCallers(network, 1, 3000, number -> 3000);
        traffic.stream(3 * SECOND);

        for (int i = 0; i < 20; i++) {
            assertThat(traffic.stream(200 * MS)).isPositive();
        }
    }
}
