package io.braid.internal.rendezvous;

import io.braid.Settings;
import io.braid.internal.Engines;
import io.braid.internal.config.Config;
import io.braid.internal.dial.ServerDialer;
import io.braid.internal.rendezvous.RendezvousMessage.Kind;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import java.util.List;

/** Offers itself to a job, and then never answers the ranks. */
public final class SilentNewcomer {
    private SilentNewcomer() {}

    /** Returns what rank 0 tells it. */
    public static String awaitRefusal(Settings settings) throws InterruptedException {
        Config config = Config.of(settings.toMap());
        try (FixedAddressEngine dialling = Engines.openForFixedAddresses(config);
                Engine engine = Engines.open(config)) {
            MessageLink link = new MessageLink(connect(dialling, LateJoin.address(config)), 10);
            RankInfo own = Formation.describe(engine, engine.listen(0).address(), 0, 1, config);
            link.send(RendezvousMessage.of(Kind.TEXT, 0, own.toText()).encode());
            RendezvousMessage answer;
            while ((answer = link.receive()) == null || answer.kind() == Kind.TEXT) {
                Thread.sleep(10);
            }
            return answer.texts().get(0);
        }
    }

    private static LinkPair connect(FixedAddressEngine engine, RendezvousAddress address) throws InterruptedException {
        try (ServerDialer dialer =
                ServerDialer.startPersistent(engine, List.of(address.first()), LateJoin.secret(address))) {
            LinkPair pair;
            while ((pair = dialer.poll()) == null) {
                Thread.sleep(10);
            }
            return pair;
        }
    }
}
