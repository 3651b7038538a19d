package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.collective.Exchange;
import io.braid.internal.Engines;
import io.braid.internal.collective.group.Group;
import io.braid.internal.collective.group.GroupConfig;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.OptionTypes;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Version;
import java.nio.ByteOrder;
import java.util.List;

/** Forms a group: opens an engine, swaps the ranks' addresses, and links them up. */
public final class Formation {
    private Formation() {}

    public static Group atRendezvous(Config config) {
        try (Rendezvous rendezvous = Rendezvous.join(config)) {
            Exchange once = text -> {
                try (rendezvous) {
                    return rendezvous.allGather(text);
                }
            };
            return form(Engines.open(config, rendezvous.devices()), once, rendezvous.rank(), rendezvous.size(), config);
        }
    }

    public static Group through(Exchange exchange, int rank, int size, Config config) {
        if (size < 1 || size > GroupOptions.MAX_RANKS || rank < 0 || rank >= size) {
            throw new UsageException("there is no rank " + rank + " of " + size + ": give a size from 1 to "
                    + GroupOptions.MAX_RANKS + ", and a rank from 0 to one less");
        }
        return form(Engines.open(config), exchange, rank, size, config);
    }

    private static Group form(Engine engine, Exchange exchange, int rank, int size, Config config) {
        Acceptor acceptor;
        List<RankInfo> ranks = null;
        String host = engine.devices().get(0).address().getHostAddress();
        try {
            acceptor = engine.listen(0);
            RankInfo own = RankInfo.of(rank, size, host, acceptor.address(), sharedSettings(config));
            ranks = own.sortedWith(allGather(exchange, own));
        } finally {
            if (ranks == null) {
                closeUninterrupted(engine);
            }
        }
        List<Integer> onHost = ranks.stream()
                .filter(info -> info.host().equals(host))
                .map(RankInfo::rank)
                .toList();
        List<byte[]> addresses = ranks.stream().map(RankInfo::addressBytes).toList();
        return Group.form(
                engine, acceptor, rank, addresses, GroupConfig.of(config, size, onHost.size(), onHost.indexOf(rank)));
    }

    private static String sharedSettings(Config config) {
        int segments = config.get(GroupOptions.SEGMENTS);
        return "Braid " + Version.CURRENT + ", " + ByteOrder.nativeOrder() + ", BRAID_SEGMENT_BYTES="
                + config.get(GroupOptions.SEGMENT_BYTES) + ", BRAID_SEGMENTS="
                + (segments == OptionTypes.AUTO ? "auto" : segments);
    }

    private static List<String> allGather(Exchange exchange, RankInfo own) {
        try {
            return exchange.allGather(own.toText());
        } catch (BraidException e) {
            throw e;
        } catch (Exception e) {
            if (e instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            throw new BraidException("the exchange failed on rank " + own.rank() + ": " + e, e);
        }
    }

    static void closeUninterrupted(Engine engine) {
        boolean interrupted = Thread.interrupted();
        engine.close();
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
