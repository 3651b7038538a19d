package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.internal.Engines;
import io.braid.internal.collective.group.Group;
import io.braid.internal.collective.group.GroupConfig;
import io.braid.internal.collective.group.Invitation;
import io.braid.internal.collective.group.Newcomer;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.config.syntax.Text;
import io.braid.internal.dial.ServerDialer;
import io.braid.internal.os.SourceAddress;
import io.braid.internal.rendezvous.RendezvousMessage.Kind;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A process that wants to join a running job: it looks for rank 0, offers itself, and waits to be voted in. */
final class JoinClient {
    private static final Duration REDIAL_PAUSE = Duration.ofMillis(100);

    /** Rank 0 closes its port as soon as the group has grown, and its status says so a moment later. */
    private static final Duration AFTER_RANK_ZERO_CLOSED = Duration.ofSeconds(3);

    /** The job has had to wait for this process in vain, so it must not offer itself again. */
    private static final class Unreachable extends BraidException {
        private static final long serialVersionUID = 1L;

        Unreachable(String message) {
            super(message);
        }
    }

    private JoinClient() {}

    /** Waits until a running job takes this process in. */
    static Group join(Config config) {
        RendezvousAddress address = LateJoin.address(config);
        List<HostPort> places = Stream.concat(
                        Stream.of(address.first().host()),
                        Stream.of(
                                Text.clean(config.get(GroupOptions.JOIN_HOSTS)).split("[,\\s]+", -1)))
                .filter(host -> !host.isEmpty())
                .distinct()
                .map(host -> new HostPort(host, address.first().port()))
                .toList();
        Deadline deadline = Deadline.after(GroupConfig.joinTimeout(config));
        String reason;
        FixedAddressEngine dialling = Engines.openForFixedAddresses(config.with(Rendezvous.ENGINE_SETTINGS));
        try (Wakeup wakeup = new Wakeup()) {
            do {
                ServerDialer dialer = ServerDialer.startPersistent(dialling, places, LateJoin.secret(address));
                LinkPair pair = null;
                try (dialer) {
                    pair = await(dialer::poll, () -> dialer.signalOnProgress(wakeup), wakeup, deadline);
                    return offer(pair, dialer.reached(), config, deadline);
                } catch (UsageException | Unreachable e) {
                    throw e;
                } catch (BraidException | IOException e) {
                    reason = pair == null && dialer.problem() != null ? dialer.problem() : e.getMessage();
                }
                new Wakeup().await(deadline.atMost(REDIAL_PAUSE));
                Threads.checkNotInterrupted();
            } while (!deadline.passed());
        } finally {
            Formation.closeUninterrupted(dialling);
        }
        throw new WaitTimeoutException(
                "no running job took this process in within " + deadline + " ("
                        + (places.size() == 1 ? address + ": " : "") + reason
                        + "): check that the job calls grow(), and name the hosts that its rank 0 may be on in BRAID_JOIN_HOSTS");
    }

    private static Group offer(LinkPair rankZero, InetAddress host, Config config, Deadline deadline)
            throws IOException {
        Wakeup wakeup = new Wakeup();
        MessageLink link = new MessageLink(rankZero, GroupOptions.MAX_RANKS);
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
            Invitation invitation = Invitation.parse(answer.texts());
            GroupConfig groupConfig = Formation.groupConfig(
                    List.copyOf(invitation.members().values()),
                    invitation.members().headMap(invitation.id()).size(),
                    config);
            try (Newcomer newcomer = new Newcomer(engine, acceptor, invitation, groupConfig)) {
                Group group = awaitVote(newcomer, link, wakeup);
                engine = null;
                return group;
            }
        } finally {
            link.close();
            if (engine != null) {
                Formation.closeUninterrupted(engine);
            }
        }
    }

    private static Group awaitVote(Newcomer newcomer, MessageLink rankZero, Wakeup wakeup) {
        Deadline end = null;
        while (true) {
            RendezvousMessage refusal = null;
            try {
                if (end == null) {
                    refusal = rankZero.receive();
                    rankZero.signalOnMessage(wakeup);
                }
            } catch (BraidException closed) {
                end = Deadline.after(AFTER_RANK_ZERO_CLOSED);
            }
            if (refusal != null) {
                throw new Unreachable(Log.printable(refusal.texts().get(0)));
            }
            Group group = newcomer.poll(wakeup);
            if (group != null) {
                return group;
            }
            if (end != null && end.passed()) {
                throw new BraidException("rank 0 went on without this process");
            }
            wakeup.await(end == null ? Deadline.NEVER : end);
            Threads.checkNotInterrupted();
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
}
