package io.braid.internal.reduction;

import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Wakeup;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/** One rank's attempt to join all servers, and the ranks' vote on those that they have all joined. */
final class JoinRound {
    /**
     * The servers that some rank could not join.
     *
     * @param text such as {@code the reduction server host:1 (its reason)}
     * @param reports whether this rank knows most about the cause
     */
    record Losses(int count, String text, boolean reports) {}

    /** In the vote, in place of the rank that failed to join a server. */
    private static final long JOINED = Long.MAX_VALUE;

    private static final int MAX_LISTED = 3;

    /** A number for each server, which the caller replaces with its minimum over all ranks. */
    final long[] vote;

    private final List<ServerJoin> joins = new ArrayList<>();
    private final int rank;
    private final int size;
    private final Deadline deadline;

    JoinRound(FixedAddressEngine engine, ReductionSettings settings, PieceHeader.Join terms) {
        List<String> secrets = settings.secrets();
        for (HostPort server : settings.servers) {
            joins.add(new ServerJoin(engine, server, secrets, terms));
        }
        vote = new long[joins.size()];
        rank = terms.rank();
        size = terms.size();
        deadline = Deadline.after(settings.joinTimeout);
    }

    /**
     * Whether the vote is ready.
     *
     * @param enough once so many servers have welcomed it, it does not wait for one that is not there
     */
    boolean advance(int enough) {
        boolean settled = true;
        int welcomed = 0;
        for (ServerJoin join : joins) {
            settled &= join.advance(deadline);
            welcomed += join.isWelcomed() ? 1 : 0;
        }
        if (!settled && welcomed >= enough) {
            settled = true;
            for (ServerJoin join : joins) {
                settled &= join.stopRetrying();
            }
        }
        for (int i = 0; i < joins.size(); i++) {
            ServerJoin join = joins.get(i);
            // The least value names the rank that knows most about the cause.
            vote[i] = join.failure() == null ? JOINED : join.wasReached() ? size + rank : rank;
        }
        return settled;
    }

    /** As {@link ReductionClient#signalOnProgress}. */
    long signalOnProgress(Wakeup wakeup) {
        joins.forEach(join -> join.signalOnProgress(wakeup));
        return Math.max(0, deadline.remainingNs());
    }

    /** For after the vote. */
    List<ServerJoin> joined() {
        return IntStream.range(0, vote.length)
                .filter(i -> vote[i] == JOINED)
                .mapToObj(joins::get)
                .toList();
    }

    /** For after the vote: those of the {@code expected} servers that it leaves out. */
    Losses losses(List<HostPort> expected) {
        List<String> lost = new ArrayList<>();
        long witness = JOINED;
        for (int i = 0; i < joins.size(); i++) {
            ServerJoin join = joins.get(i);
            if (vote[i] != JOINED && expected.contains(join.server)) {
                witness = Math.min(witness, vote[i]);
                String reason =
                        Objects.requireNonNullElse(join.failure(), "node " + vote[i] % size + " cannot join it");
                lost.add(join.server + " (" + reason + ")");
            }
        }
        String text = "the reduction server" + (lost.size() > 1 ? "s " : " ")
                + String.join(", ", lost.subList(0, Math.min(MAX_LISTED, lost.size())))
                + (lost.size() > MAX_LISTED ? " and " + (lost.size() - MAX_LISTED) + " more" : "");
        return new Losses(lost.size(), text, witness % size == rank);
    }

    /** Closes the links that nobody has taken. */
    void close() {
        joins.forEach(ServerJoin::close);
    }
}
