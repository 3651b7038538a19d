package io.braid.internal.cli.doctor.probe;

import io.braid.BraidException;
import io.braid.internal.cli.doctor.probe.PairResult.Outcome;
import io.braid.internal.config.Config;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.rendezvous.Rendezvous;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Probes every pair of ranks, in round-robin order: each rank has one peer at a time, so that no pair slows
 * another at its ends. Results travel through the rendezvous, which needs only a path to rank 0.
 *
 * @param onThisNode by rank; flows within a node are not compared
 */
public record AllPairsProbe(Rendezvous job, Duration timeout, IntPredicate onThisNode) {
    private static final int MAX_DETAIL_CHARS = 500;

    /** What one end saw of the direction in which it sends. */
    private record EndResult(Outcome outcome, long roundTripNs, FlowRates rates, String detail) {
        static EndResult only(Outcome outcome, @Nullable String detail) {
            String text = String.valueOf(detail);
            return new EndResult(
                    outcome, 0, FlowRates.NONE, text.substring(0, Math.min(text.length(), MAX_DETAIL_CHARS)));
        }

        static EndResult parse(String text) {
            String[] parts = text.split(" ", 8);
            long[] figures =
                    Arrays.stream(parts, 1, 7).mapToLong(Long::parseLong).toArray();
            FlowRates rates = new FlowRates(figures[1], figures[2], figures[3], figures[4], figures[5]);
            return new EndResult(Outcome.valueOf(parts[0]), figures[0], rates, parts[7]);
        }

        String text() {
            return outcome + " " + roundTripNs + " " + rates.together() + " " + rates.fastest() + " " + rates.slowest()
                    + " " + rates.aloneBytes() + " " + rates.retransmits() + " " + detail;
        }
    }

    /** Makes each link one TCP flow, whose sends complete when the peer has them. */
    public static Config engineConfig(Config config) {
        return config.with(
                Map.of(TcpOptions.STREAMS, "1", TcpOptions.MULTI_INTERFACE, "off", TcpOptions.INLINE_BYTES, "0"));
    }

    static int rounds(int ranks) {
        return ranks - 1 + ranks % 2;
    }

    /** The circle method. A rank that gets itself is idle in that round. */
    static int partner(int rank, int round, int ranks) {
        int circle = rounds(ranks);
        if (rank == circle) {
            return round;
        }
        int other = Math.floorMod(2 * round - rank, circle);
        return other == rank && ranks % 2 == 0 ? circle : other;
    }

    /**
     * A collective that gives every rank the results of all pairs.
     *
     * @param engine null if this rank has none, which is reported elsewhere; its pairs are then left out
     */
    public List<PairResult> run(@Nullable Engine engine) {
        List<PairResult> pairs = new ArrayList<>();
        int rounds = rounds(job.size());
        for (int round = 0; round < rounds; round++) {
            if (job.rank() == 0) {
                System.err.println("braid: trying the pairs, round " + (round + 1) + " of " + rounds);
            }
            List<String> results = probeRound(engine, partner(job.rank(), round, job.size()));
            for (int from = 0; from < job.size(); from++) {
                int to = partner(from, round, job.size());
                if (!results.get(from).isEmpty() && !results.get(to).isEmpty()) {
                    pairs.add(combine(from, to, EndResult.parse(results.get(from)), EndResult.parse(results.get(to))));
                }
            }
        }
        pairs.sort(Comparator.comparing(PairResult::from).thenComparing(PairResult::to));
        return pairs;
    }

    private List<String> probeRound(@Nullable Engine engine, int peer) {
        if (engine == null || peer == job.rank()) {
            job.allGather("");
            return job.allGather("");
        }
        try (Acceptor acceptor = engine.listen(0)) {
            String address = job.allGather(Base64.getEncoder().encodeToString(acceptor.address()))
                    .get(peer);
            if (address.isEmpty()) {
                return job.allGather("");
            }
            LinkProbe probe;
            try {
                probe = new LinkProbe(engine, acceptor, Base64.getDecoder().decode(address), timeout);
            } catch (BraidException e) {
                return job.allGather(
                        EndResult.only(Outcome.NO_CONNECTION, e.getMessage()).text());
            }
            // The links stay open until the peer has finished too.
            try (probe) {
                return job.allGather(probePair(probe, peer).text());
            }
        }
    }

    private EndResult probePair(LinkProbe probe, int peer) {
        try {
            if (!probe.connect()) {
                return EndResult.only(Outcome.UNTRIED, "");
            }
        } catch (BraidException e) {
            return EndResult.only(Outcome.NO_CONNECTION, e.getMessage());
        }
        try {
            boolean first = job.rank() < peer;
            long roundTripNs = takeTurns(first, probe::ping, probe::echo);
            FlowRates rates =
                    takeTurns(first, () -> probe.sendBulk(!onThisNode.test(peer), roundTripNs), probe::receiveBulk);
            return new EndResult(Outcome.WORKS, roundTripNs, rates, "");
        } catch (BraidException e) {
            return EndResult.only(Outcome.BREAKS, e.getMessage());
        }
    }

    private static <T> T takeTurns(boolean first, Supplier<T> measure, Runnable serve) {
        if (!first) {
            serve.run();
        }
        T result = measure.get();
        if (first) {
            serve.run();
        }
        return result;
    }

    private static PairResult combine(int from, int to, EndResult sender, EndResult receiver) {
        if (sender.outcome == Outcome.NO_CONNECTION) {
            return new PairResult(from, to, Outcome.NO_CONNECTION, 0, FlowRates.NONE, sender.detail);
        }
        if (receiver.outcome == Outcome.NO_CONNECTION) {
            return new PairResult(from, to, Outcome.UNTRIED, 0, FlowRates.NONE, "");
        }
        if (sender.outcome != Outcome.WORKS || receiver.outcome != Outcome.WORKS) {
            return new PairResult(
                    from,
                    to,
                    Outcome.BREAKS,
                    0,
                    FlowRates.NONE,
                    sender.detail.isEmpty() ? receiver.detail : sender.detail);
        }
        // Both ends time the same path, and the JIT often disturbs the first.
        long roundTripNs = Math.min(sender.roundTripNs, receiver.roundTripNs);
        return new PairResult(from, to, Outcome.WORKS, roundTripNs, sender.rates, "");
    }
}
