package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.Engines;
import io.braid.internal.collective.group.Group;
import io.braid.internal.collective.group.GroupConfig;
import io.braid.internal.collective.group.Invitation;
import io.braid.internal.collective.group.Member;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.rendezvous.RendezvousMessage.Kind;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.spi.FixedAddressEngine.PairSource;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.Wakeup;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How a process gets into a job that is running. Whichever rank is 0 at the time listens on the rendezvous port. The
 * newcomer, a {@link JoinClient}, sends its {@link RankInfo} and is answered with an {@link Invitation}. The group commits
 * itself only to newcomers that every rank has then reached. An instance is the group's side of this, for one thread at
 * a time, though any may close it.
 */
public final class LateJoin {
    private static final int MAX_WAITING = 256;

    /** The longest that a newcomer can hold the job up. */
    private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(2);

    private final Config config;
    private final Wakeup wakeup = new Wakeup();

    private final List<MessageLink> waiting = new ArrayList<>();

    private volatile @Nullable FixedAddressEngine engine;
    private @Nullable PairSource listener;

    public LateJoin(Config config) {
        this.config = config;
    }

    /**
     * On every rank of a group: forms one with the newcomers that rank 0 has heard from by the deadline.
     *
     * @return null if there are none, or if none could be reached
     */
    public @Nullable Group grow(Group group, Deadline deadline) {
        RendezvousAddress address = address(config);
        Map<MessageLink, String> heard = group.rank() == 0 ? awaitNewcomers(group, address, deadline) : Map.of();
        List<String> newcomers = group.allGather(String.join("\n", heard.values()))
                .get(0)
                .lines()
                .toList();
        if (newcomers.isEmpty()) {
            return null;
        }
        SortedMap<Integer, Member> invited = new TreeMap<>();
        int firstId = group.allGather(Integer.toString(group.nextId())).stream()
                .mapToInt(Integer::parseInt)
                .max()
                .orElseThrow();
        newcomers.forEach(text ->
                invited.put(firstId + invited.size(), RankInfo.parse(text).toMember()));
        group.invite(invited);
        // No newcomer calls before every rank knows its id, so none is turned away and no id is given twice.
        group.barrier();
        List<MessageLink> links = List.copyOf(heard.keySet());
        sendInvitations(group, links, invited);

        BitSet ids = new BitSet();
        invited.keySet().forEach(ids::set);
        BitSet answered = group.awaitAnswers(ids, Deadline.after(ANSWER_TIMEOUT));
        List<String> answers = group.allGather(
                HexFormat.of().formatHex(answered.get(firstId, ids.length()).toByteArray()));
        List<Member> members = new ArrayList<>(group.members());
        invited.forEach((id, newcomer) -> {
            int unanswered = firstWithout(answers, id - firstId);
            if (unanswered < 0) {
                members.add(newcomer);
                return;
            }
            ids.clear(id);
            if (group.rank() == 0) {
                refuse(links.get(id - firstId), newcomer, unanswered, group);
            }
        });
        int ranksOnThisHost = Formation.ranksOnSameHost(members, group.rank()).size();
        Group grown = group.admit(ids, GroupConfig.of(config, ranksOnThisHost, group.localRank()));
        if (grown != null) {
            close();
        }
        return grown;
    }

    private static void sendInvitations(Group group, List<MessageLink> links, SortedMap<Integer, Member> invited) {
        SortedMap<Integer, Member> all = new TreeMap<>();
        group.view().members().stream()
                .forEach(id -> all.put(id, group.members().get(all.size())));
        all.putAll(invited);
        for (int index = 0; index < links.size(); index++) {
            MessageLink link = links.get(index);
            Invitation invitation = new Invitation(invited.firstKey() + index, group.view(), all);
            link.send(new RendezvousMessage(Kind.TEXT, 0, invitation.toTexts()).encode());
            link.isFlushed();
        }
    }

    /** The first rank that the newcomer with this index has not answered, or -1. */
    private static int firstWithout(List<String> answers, int index) {
        return IntStream.range(0, answers.size())
                .filter(rank -> !BitSet.valueOf(HexFormat.of().parseHex(answers.get(rank)))
                        .get(index))
                .findFirst()
                .orElse(-1);
    }

    private static void refuse(MessageLink link, Member newcomer, int rank, Group group) {
        String why = "the job did not take the process on " + newcomer.host() + " in, as it and rank " + rank + " on "
                + group.members().get(rank).host() + " could not reach each other within "
                + ANSWER_TIMEOUT.toSeconds() + " s: check that it runs, and that no firewall blocks connections either"
                + " way (see BRAID_PORT_RANGE)";
        Log.warn(why);
        link.send(RendezvousMessage.of(Kind.LOST, 0, why).encode());
        link.isFlushed();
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

    private Map<MessageLink, String> awaitNewcomers(Group group, RendezvousAddress address, Deadline deadline) {
        PairSource source = engine == null ? listen(address) : listener;
        Map<MessageLink, String> heard = new LinkedHashMap<>();
        group.signalOnFailure(wakeup);
        while (source != null && engine != null) {
            // The collective that follows reports this, and the other ranks may be waiting in shrink.
            if (group.isStopped()) {
                close();
                break;
            }
            for (LinkPair pair; waiting.size() < MAX_WAITING && (pair = source.poll()) != null; ) {
                waiting.add(new MessageLink(pair, 1));
            }
            waiting.removeIf(newcomer -> !hear(newcomer, heard));
            // The collective that follows reports an interruption, and so ends the group on all ranks.
            if (!heard.isEmpty() || deadline.passed() || Thread.currentThread().isInterrupted()) {
                break;
            }
            if (waiting.size() < MAX_WAITING) {
                source.signalOnProgress(wakeup);
            }
            waiting.forEach(link -> link.signalOnMessage(wakeup));
            wakeup.await(deadline);
        }
        return heard;
    }

    /** False once the newcomer has gone. */
    private boolean hear(MessageLink link, Map<MessageLink, String> heard) {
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
                heard.put(link, info.toText());
            }
            return true;
        } catch (BraidException e) {
            link.close();
            return false;
        }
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

    /** Whether the settings name a port for newcomers, and something that keeps strangers out. */
    public static boolean isPossible(Config config) {
        return !config.get(GroupOptions.RENDEZVOUS).isEmpty()
                && (!GroupOptions.jobSecret(config).isEmpty() || TlsOptions.isOn(config));
    }

    static RendezvousAddress address(Config config) {
        String given = config.get(GroupOptions.RENDEZVOUS);
        String secret = GroupOptions.jobSecret(config);
        if (!isPossible(config)) {
            throw new UsageException("joining a running job needs BRAID_RENDEZVOUS, and BRAID_JOB_SECRET or TLS: set"
                    + " them alike on the job's ranks and on the process that joins");
        }
        return new RendezvousAddress(HostPort.parse(GroupOptions.RENDEZVOUS.name(), given), secret, false, false);
    }

    static String secret(RendezvousAddress address) {
        return "join " + address.jobSecret();
    }
}
