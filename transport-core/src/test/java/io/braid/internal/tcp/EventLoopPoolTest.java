package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.testing.Await;
import io.braid.testing.Program;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EventLoopPoolTest {
    @ParameterizedTest
    @ValueSource(strings = {"auto", "jdk"})
    void shouldStartLoopsOnlyUnderLoadAndMoveStreamsToThemIntact(String sockets) throws Exception {
        String output = Program.run(
                0,
                Map.of("BRAID_SOCKETS", sockets),
                Program.JAVA,
                "-XX:ActiveProcessorCount=6",
                "-cp",
                System.getProperty("java.class.path"),
                EventLoopPoolTest.class.getName());

        assertThat(output).contains("loops without bulk data: 0", "loops under load: 4");
    }

    public static void main(String[] arguments) {
        try (Engine engine = TcpFixture.engine("BRAID_STREAMS=12")) {
            Acceptor acceptor = engine.listen(0);
            CheckedTraffic out = new CheckedTraffic(engine.connect(0, acceptor.address()), true, CheckedTraffic.MIXED);
            CheckedTraffic in = new CheckedTraffic(TcpFixture.accept(acceptor), false, CheckedTraffic.MIXED);
            System.out.println("loops without bulk data: " + (TcpFixture.braidThreads() - 1));
            Await.until("all loops have started", () -> {
                CheckedTraffic.pass(out, in, 20);
                return TcpFixture.braidThreads() > 4;
            });
            CheckedTraffic.pass(out, in, 200);
            System.out.println("loops under load: " + (TcpFixture.braidThreads() - 1));
        }
    }
}
