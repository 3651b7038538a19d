package io.braid.internal.stats;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.StatsSink;
import java.util.List;

/** Reports whatever figures a test sets, for {@code linkCount} links that differ only in their ids. */
final class ScriptedEngine implements Engine {
    final StatsSink.Totals totals = new StatsSink.Totals();
    final StatsSink.LinkStats link = new StatsSink.LinkStats();
    final StatsSink.StreamStats stream = new StatsSink.StreamStats();
    int linkCount = 1;
    boolean closed;

    @Override
    public void report(StatsSink sink) {
        for (int i = 0; i < linkCount; i++) {
            link.id = i;
            sink.link(link);
            for (stream.id = 0; stream.id < link.streamCount; stream.id++) {
                sink.stream(stream);
            }
        }
        sink.totals(totals);
    }

    @Override
    public List<Device> devices() {
        throw new UnsupportedOperationException();
    }

    @Override
    public Acceptor listen(int deviceIndex) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Channel connect(int deviceIndex, byte[] address) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void flush() {}

    @Override
    public void close() {
        closed = true;
    }
}
