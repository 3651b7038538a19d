package io.braid.internal.tcp;

import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.StatsSink;
import io.braid.testing.Await;
import io.braid.testing.Variables;
import java.util.HashMap;
import java.util.Map;

/** What the tests of the TCP engine share. */
final class TcpFixture {

    private TcpFixture() {}

    /** An engine with the environment's settings, and with those that {@link Variables#parse} finds. */
    static Engine engine(String variables) {
        Map<String, String> all = new HashMap<>(System.getenv());
        all.putAll(Variables.parse(variables));
        Config config = Config.of(all);
        return TcpEngine.open(config, InterfaceSelector.select(config));
    }

    static Channel accept(Acceptor acceptor) {
        Channel[] accepted = new Channel[1];
        Await.until("a link is accepted", () -> (accepted[0] = acceptor.accept()) != null);
        return accepted[0];
    }

    static long finish(Channel channel) {
        long[] size = new long[1];
        Await.until("a request finishes", () -> (size[0] = channel.poll()) != Channel.PENDING);
        return size[0];
    }

    static long braidThreads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().matches("braid-(main|io-.*)"))
                .count();
    }

    static Report report(Engine engine) {
        Report report = new Report();
        engine.report(report);
        return report;
    }

    static final class Report implements StatsSink {
        Totals totals;
        int streams;
        final Map<String, Long> bytesByDevice = new HashMap<>();

        @Override
        public void totals(Totals reported) {
            totals = reported;
        }

        @Override
        public void link(LinkStats link) {}

        @Override
        public void stream(StreamStats stream) {
            streams++;
            bytesByDevice.merge(stream.device, stream.bytes, Long::sum);
        }
    }
}
