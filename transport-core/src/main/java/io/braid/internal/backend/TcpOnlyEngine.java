package io.braid.internal.backend;

import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Wakeup;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The engine of a process with no other backend. It declines offers, and its channels are the TCP engine's own. */
final class TcpOnlyEngine implements Engine {
    private final NegotiatingEngine tcp;
    private final Kind setting;
    private final String reason;

    /** @param reason why there is no other backend, for peers that offer one */
    TcpOnlyEngine(NegotiatingEngine tcp, Kind setting, String reason) {
        this.tcp = tcp;
        this.setting = setting;
        this.reason = reason;
    }

    @Override
    public List<Device> devices() {
        return tcp.devices();
    }

    @Override
    public Acceptor listen(int deviceIndex) {
        BackendNegotiator negotiator = BackendNegotiator.declining(setting, reason);
        return new TcpOnlyAcceptor(tcp.listen(deviceIndex, negotiator), negotiator);
    }

    @Override
    public Channel connect(int deviceIndex, byte[] address) {
        return tcp.connect(deviceIndex, address);
    }

    @Override
    public FixedAddressEngine fixedAddresses() {
        return tcp;
    }

    @Override
    public void report(StatsSink sink) {
        tcp.report(sink);
    }

    @Override
    public void flush() {
        tcp.flush();
    }

    @Override
    public void close() {
        tcp.close();
    }

    /** The TCP engine's acceptor, which also tells of peers that were refused for their backend. */
    private static final class TcpOnlyAcceptor implements Acceptor {
        private final Acceptor tcp;
        private final BackendNegotiator negotiator;

        TcpOnlyAcceptor(Acceptor tcp, BackendNegotiator negotiator) {
            this.tcp = tcp;
            this.negotiator = negotiator;
        }

        @Override
        public byte[] address() {
            return tcp.address();
        }

        @Override
        public @Nullable Channel accept() {
            Channel link = tcp.accept();
            if (link == null) {
                negotiator.throwRefusal();
            }
            return link;
        }

        @Override
        public void signalOnProgress(Wakeup wakeup) {
            negotiator.signalOnRefusal(wakeup);
            tcp.signalOnProgress(wakeup);
        }

        @Override
        public void close() {
            tcp.close();
        }
    }
}
