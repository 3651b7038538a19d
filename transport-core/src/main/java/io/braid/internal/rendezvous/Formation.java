package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.collective.Exchange;
import io.braid.internal.Engines;
import io.braid.internal.collective.group.Group;
import io.braid.internal.collective.group.GroupConfig;
import io.braid.internal.collective.group.HostsFile;
import io.braid.internal.collective.group.Member;
import io.braid.internal.collective.group.Membership;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.OptionTypes;
import io.braid.internal.reduction.ReductionSettings;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Version;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.IntStream;

/** Forms a group: opens an engine, swaps the ranks' addresses, and links them up. */
public final class Formation {
    private Formation() {}

    public static Group atRendezvous(Config config) {
        if (config.get(GroupOptions.JOIN)) {
            return JoinClient.join(config);
        }
        HostsFile.create(config);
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
        try {
            acceptor = engine.listen(0);
            RankInfo own = describe(engine, acceptor.address(), rank, size, config);
            ranks = own.sortedWith(allGather(exchange, own));
        } finally {
            if (ranks == null) {
                closeUninterrupted(engine);
            }
        }
        List<Member> members = ranks.stream().map(RankInfo::toMember).toList();
        List<Integer> own = IntStream.range(0, size).boxed().toList();
        return Group.form(engine, acceptor, new Membership(rank, members, own, groupConfig(members, rank, config)));
    }

    static RankInfo describe(Engine engine, byte[] address, int rank, int size, Config config) {
        String host = engine.devices().get(0).address().getHostAddress();
        return RankInfo.of(rank, size, host, address, sharedSettings(config));
    }

    static GroupConfig groupConfig(List<Member> members, int rank, Config config) {
        List<Integer> onHost = ranksOnSameHost(members, rank);
        return GroupConfig.of(config, onHost.size(), onHost.indexOf(rank));
    }

    static List<Integer> ranksOnSameHost(List<Member> members, int rank) {
        String host = members.get(rank).host();
        return IntStream.range(0, members.size())
                .filter(other -> members.get(other).host().equals(host))
                .boxed()
                .toList();
    }

    static String sharedSettings(Config config) {
        int segments = config.get(GroupOptions.SEGMENTS);
        int minRanks = config.get(GroupOptions.MIN_RANKS);
        ReductionSettings servers = ReductionSettings.of(config);
        return "Braid " + Version.CURRENT + ", " + ByteOrder.nativeOrder() + ", BRAID_SEGMENT_BYTES="
                + config.get(GroupOptions.SEGMENT_BYTES) + ", BRAID_SEGMENTS="
                + (segments == OptionTypes.AUTO ? "auto" : segments)
                + (minRanks == OptionTypes.AUTO ? "" : ", BRAID_MIN_RANKS=" + minRanks)
                + (servers == null ? "" : ", " + servers);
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
