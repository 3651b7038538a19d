package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.internal.Engines;
import io.braid.internal.collective.group.Group;
import io.braid.internal.collective.group.GroupConfig;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.config.syntax.Text;
import io.braid.internal.os.SourceAddress;
import io.braid.internal.rendezvous.RendezvousMessage.Kind;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.spi.FixedAddressEngine.PairSource;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * How a process gets into a job that is running. Whichever rank is 0 at the time listens on the rendezvous port. The
 * newcomer sends its {@link RankInfo}, and is answered with the old size and everyone's information when the group grows.
 * An instance is the group's side of this, for one thread at a time, though any may close it.
 */
public final class LateJoin {
    private static final int MAX_WAITING = 256;

    /** So that a host which has gone does not keep a newcomer from the next. */
    private static final Duration DIAL_TIMEOUT = Duration.ofSeconds(3);

    private static final Duration REDIAL_PAUSE = Duration.ofMillis(100);

    private final Config config;
    private final Wakeup wakeup = new Wakeup();

    /** The newcomers, each with its information once that has come. */
    private final Map<MessageLink, @Nullable String> waiting = new LinkedHashMap<>();

    private volatile @Nullable FixedAddressEngine engine;
    private @Nullable PairSource listener;

    public LateJoin(Config config) {
        this.config = config;
    }

    /** Waits until a running job takes this process in. */
    static Group join(Config config) {
        RendezvousAddress address = address(config);
        List<String> hosts = new ArrayList<>(List.of(address.first().host()));
        for (String host : Text.clean(config.get(GroupOptions.JOIN_HOSTS)).split("[,\\s]+", -1)) {
            if (!host.isEmpty()) {
                hosts.add(host);
            }
        }
        Deadline deadline = Deadline.after(GroupConfig.joinTimeout(config));
        String[] reasons = new String[hosts.size()];
        FixedAddressEngine dialling = Engines.openForFixedAddresses(config.with(Rendezvous.ENGINE_SETTINGS));
        try (Wakeup pause = new Wakeup()) {
            for (int next = 0; !deadline.passed() || next > 0; next = (next + 1) % hosts.size()) {
                HostPort endpoint =
                        new HostPort(hosts.get(next), address.first().port());
                try {
                    return joinAt(dialling, endpoint, secret(address), config, deadline);
                } catch (UsageException e) {
                    throw e;
                } catch (BraidException | IOException e) {
                    reasons[next] = endpoint + ": " + e.getMessage();
                }
                pause.await(Deadline.after(REDIAL_PAUSE));
                Threads.checkNotInterrupted();
            }
        } finally {
            Formation.closeUninterrupted(dialling);
        }
        throw new WaitTimeoutException("no running job took this process in within " + deadline + " ("
                + String.join("; ", reasons) + "): check that the job calls grow(), and name the hosts that its rank 0"
                + " may be on in BRAID_JOIN_HOSTS");
    }

    private static Group joinAt(
            FixedAddressEngine dialling, HostPort endpoint, String secret, Config config, Deadline deadline)
            throws IOException {
        InetAddress host = InetAddress.getByName(endpoint.host());
        Wakeup wakeup = new Wakeup();
        MessageLink link;
        try (PairSource attempt = dialling.connectTo(new InetSocketAddress(host, endpoint.port()), secret)) {
            LinkPair pair =
                    await(attempt::poll, () -> attempt.signalOnProgress(wakeup), wakeup, Deadline.after(DIAL_TIMEOUT));
            link = new MessageLink(pair, GroupOptions.MAX_RANKS);
        }
        Engine engine = null;
        try {
            engine = Engines.open(config, Rendezvous.devices(config, SourceAddress.toward(host)));
            Acceptor acceptor = engine.listen(0);
            String own =
                    Formation.describe(engine, acceptor.address(), 0, 1, config).toText();
            link.send(RendezvousMessage.of(Kind.TEXT, 0, own).encode());
            RendezvousMessage answer = await(link::receive, () -> link.signalOnMessage(wakeup), wakeup, deadline);
            if (answer.kind() != Kind.TEXT) {
                throw answer.toException();
            }
            int rank = answer.texts().indexOf(own);
            if (rank < 0) {
                throw new BraidException("its answer leaves this process out");
            }
            List<RankInfo> ranks = answer.texts().stream().map(RankInfo::parse).toList();
            Engine takenOver = engine;
            engine = null;
            return Group.form(takenOver, acceptor, Formation.membership(ranks, rank, answer.rank(), config));
        } finally {
            link.close();
            if (engine != null) {
                Formation.closeUninterrupted(engine);
            }
        }
    }

    private static <T> T await(Supplier<@Nullable T> poll, Runnable askForSignal, Wakeup wakeup, Deadline deadline) {
        T result;
        while ((result = poll.get()) == null) {
            Threads.checkNotInterrupted();
            if (deadline.passed()) {
                throw new WaitTimeoutException("no answer");
            }
            askForSignal.run();
            wakeup.await(deadline);
        }
        return result;
    }

    /**
     * On every rank of a group: forms one with the newcomers that rank 0 has heard from by the deadline.
     *
     * @param allGather among the present ranks
     * @return null if there are none, or if one was lost on the way
     */
    public @Nullable Group grow(Group group, Deadline deadline, Function<String, List<String>> allGather) {
        RendezvousAddress address = address(config);
        List<String> heard = group.rank() == 0 ? awaitNewcomers(group, address, deadline) : List.of();
        List<String> newcomers =
                allGather.apply(String.join("\n", heard)).get(0).lines().toList();
        if (newcomers.isEmpty()) {
            return null;
        }
        Group grown = null;
        try {
            grown = group.derive("grow", own -> {
                List<String> texts = new ArrayList<>(
                        allGather.apply(Formation.describe(group.engine(), own, group.rank(), group.size(), config)
                                .toText()));
                texts.addAll(newcomers);
                answer(new RendezvousMessage(Kind.TEXT, group.size(), texts));
                List<RankInfo> ranks = texts.stream().map(RankInfo::parse).toList();
                return Formation.membership(ranks, group.rank(), group.size(), config)
                        .withLocalRank(group.localRank());
            });
        } catch (BraidException e) {
            // If the fault is the present group's, the next step reports it.
            Log.warn("rank " + group.rank() + " could not take a new rank in: " + e.getMessage());
        }
        close();
        boolean everywhere = false;
        try {
            everywhere = !allGather.apply(grown == null ? "" : "formed").contains("");
        } finally {
            if (!everywhere && grown != null) {
                grown.close();
            }
        }
        return everywhere ? grown : null;
    }

    /** Frees the port. Newcomers that were waiting dial again. */
    public void close() {
        FixedAddressEngine open = engine;
        engine = null;
        if (open != null) {
            Formation.closeUninterrupted(open);
            wakeup.signal();
        }
    }

    private List<String> awaitNewcomers(Group group, RendezvousAddress address, Deadline deadline) {
        PairSource source = engine == null ? listen(address) : listener;
        List<String> heard = new ArrayList<>();
        group.signalOnFailure(wakeup);
        while (source != null && engine != null) {
            // The collective that follows reports this, and the other ranks may be waiting in shrink.
            if (group.isStopped()) {
                close();
                break;
            }
            for (LinkPair pair; waiting.size() < MAX_WAITING && (pair = source.poll()) != null; ) {
                waiting.put(new MessageLink(pair, 1), null);
            }
            waiting.entrySet().removeIf(newcomer -> !hear(newcomer, heard));
            // The collective that follows reports an interruption, and so ends the group on all ranks.
            if (!heard.isEmpty() || deadline.passed() || Thread.currentThread().isInterrupted()) {
                break;
            }
            if (waiting.size() < MAX_WAITING) {
                source.signalOnProgress(wakeup);
            }
            waiting.keySet().forEach(link -> link.signalOnMessage(wakeup));
            wakeup.await(deadline);
        }
        return heard;
    }

    /** False once the newcomer has gone. */
    private boolean hear(Map.Entry<MessageLink, @Nullable String> newcomer, List<String> heard) {
        MessageLink link = newcomer.getKey();
        try {
            RendezvousMessage message = link.receive();
            if (message == null) {
                return true;
            }
            RankInfo info = RankInfo.parse(message.texts().get(0));
            String ours = Formation.sharedSettings(config);
            if (!info.sharedSettings().equals(ours)) {
                String refusal = "the running job has " + ours + ", and this process has " + info.sharedSettings()
                        + ": give it the same";
                link.send(RendezvousMessage.of(Kind.USAGE, 0, refusal).encode());
            } else if (link.receive() == null) {
                // That second look would have thrown if the newcomer had left since it wrote.
                newcomer.setValue(info.toText());
                heard.add(info.toText());
            }
            return true;
        } catch (BraidException e) {
            link.close();
            return false;
        }
    }

    private void answer(RendezvousMessage members) {
        waiting.forEach((link, info) -> {
            if (info != null) {
                link.send(members.encode());
            }
        });
    }

    /** Null if the port is taken, perhaps by a rank that is lost and has not ended. The next call tries again. */
    private @Nullable PairSource listen(RendezvousAddress address) {
        waiting.clear();
        try {
            FixedAddressEngine opened = Engines.openForFixedAddresses(config.with(Rendezvous.ENGINE_SETTINGS));
            engine = opened;
            listener = opened.listenAt(address.toBind(0), secret(address));
            return listener;
        } catch (IOException | BraidException e) {
            close();
            Log.once(
                    Level.WARNING,
                    "no process can join, as rank 0 cannot listen at " + address + ": " + e.getMessage());
            return null;
        }
    }

    private static RendezvousAddress address(Config config) {
        String given = config.get(GroupOptions.RENDEZVOUS);
        String secret = GroupOptions.jobSecret(config);
        if (given.isEmpty() || (secret.isEmpty() && !TlsOptions.isOn(config))) {
            throw new UsageException("joining a running job needs BRAID_RENDEZVOUS, and BRAID_JOB_SECRET or TLS: set"
                    + " them alike on the job's ranks and on the process that joins");
        }
        return new RendezvousAddress(HostPort.parse(GroupOptions.RENDEZVOUS.name(), given), secret, false, false);
    }

    private static String secret(RendezvousAddress address) {
        return "join " + address.jobSecret();
    }
}
