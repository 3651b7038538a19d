package io.braid.internal.backend;

import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Wakeup;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Chooses the backend link by link. With no bridge, its channels are the carrier's own, with nothing in between. */
final class ChoosingEngine implements Engine {
    private final NegotiatingEngine carrier;
    private final Kind kind;
    private final String whyTcp;
    private final @Nullable Bridge bridge;

    /** @param whyTcp why there is no bridge, for peers that offer one */
    ChoosingEngine(NegotiatingEngine carrier, Kind kind, String whyTcp, @Nullable Bridge bridge) {
        this.carrier = carrier;
        this.kind = kind;
        this.whyTcp = whyTcp;
        this.bridge = bridge;
    }

    @Override
    public List<Device> devices() {
        return carrier.devices();
    }

    @Override
    public Acceptor listen(int deviceIndex) {
        OfferDesk desk = new OfferDesk(kind, whyTcp, bridge != null);
        Acceptor tcp = carrier.listen(deviceIndex, desk);
        return bridge == null ? new PlainAcceptor(tcp, desk) : bridge.listen(deviceIndex, tcp, desk);
    }

    @Override
    public Channel connect(int deviceIndex, byte[] address) {
        return bridge == null ? carrier.connect(deviceIndex, address) : bridge.connect(deviceIndex, address);
    }

    @Override
    public void report(StatsSink sink) {
        if (bridge == null) {
            carrier.report(sink);
        } else {
            bridge.report(sink);
        }
    }

    @Override
    public void flush() {
        if (bridge == null) {
            carrier.flush();
        } else {
            bridge.flush();
        }
    }

    @Override
    public void close() {
        if (bridge == null) {
            carrier.close();
        } else {
            bridge.close();
        }
    }

    /** The carrier's acceptor, which also tells of peers that were refused for their backend. */
    private static final class PlainAcceptor implements Acceptor {
        private final Acceptor tcp;
        private final OfferDesk desk;

        PlainAcceptor(Acceptor tcp, OfferDesk desk) {
            this.tcp = tcp;
            this.desk = desk;
        }

        @Override
        public byte[] address() {
            return tcp.address();
        }

        @Override
        public @Nullable Channel accept() {
            Channel link = tcp.accept();
            if (link == null) {
                desk.throwRefusal();
            }
            return link;
        }

        @Override
        public void signalOnProgress(Wakeup waiter) {
            desk.signalOnRefusal(waiter);
            tcp.signalOnProgress(waiter);
        }

        @Override
        public void close() {
            tcp.close();
        }
    }
}
