package io.braid.internal.protocol.sweep;

import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.SplittableRandom;

/**
 * One network and workload, drawn from a seed.
 *
 * @param capShare a capped flow's share of the line rate
 * @param phaseNs the run has two phases of this length, and the caps may change between them
 */
record SweepCase(
        long seed,
        Workload workload,
        Caps caps,
        double gbitPerSecond,
        long roundTripNs,
        long portQueueNs,
        double lossRate,
        double capShare,
        int messageBytes,
        long phaseNs,
        boolean crowded) {

    /** What limits single flows. */
    enum Caps {
        NONE,
        STEADY,
        /** One flow in four, at random, gets a tenth of the cap. */
        UNEVEN,
        /** What exceeds the cap is dropped. */
        POLICED,
        COME,
        GO,
        /** To a quarter. */
        TIGHTEN
    }

    /**
     * Shares of the line rate.
     *
     * @param overall from the first message on
     * @param last in the last third of the second phase
     * @param evenness what the slowest link has received, as a share of the average
     * @param streams the most that any link has at the end
     * @param dials the most that any link has made
     */
    record Result(double overall, double last, double evenness, int streams, int dials) {}

    static SweepCase draw(long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        double gbit = logUniform(random, 0.1, 100);
        // A long and fast network needs more in flight than NCCL has, and takes too long to simulate.
        long roundTripNs = (long) logUniform(random, 20e3, Math.min(50e6, 50e6 / gbit));
        long portQueueNs = Math.max(roundTripNs, (long) (logUniform(random, 256e3, 4e6) * 8 / Math.min(gbit, 5)));
        int messageBytes = gbit < 1 ? 128 << 10 : gbit < 10 ? 512 << 10 : 2 << 20;
        // Long enough for many messages and round trips.
        long phaseNs = (long) Math.max(Math.max(2.5e9, 200.0 * roundTripNs), 1000.0 * messageBytes * 8 / gbit);
        return new SweepCase(
                seed,
                List.of(Workload.values()).get((int) (seed % Workload.values().length)),
                List.of(Caps.values()).get((int) (seed % Caps.values().length)),
                gbit,
                roundTripNs,
                portQueueNs,
                random.nextInt(4) == 0 ? logUniform(random, 1e-6, 1e-4) : 0,
                logUniform(random, 0.1, 0.4),
                messageBytes,
                phaseNs,
                gbit < 5 && random.nextBoolean());
    }

    /** The first two seconds of NCCL's traffic on a switch with short cables, where a flow gets an eighth of a link. */
    static SweepCase start(long seed, Workload workload, Caps caps, double gbit, boolean crowded) {
        long portQueueNs = (long) (4e6 * 8 / gbit);
        return new SweepCase(
                seed, workload, caps, gbit, 50_000, portQueueNs, 0, 0.125, 1 << 20, 1_000_000_000, crowded);
    }

    /** @param fixedStreams 0 for Braid's default */
    Result run(int fixedStreams) {
        SwitchedNetwork network = new SwitchedNetwork(seed, gbitPerSecond / 8, roundTripNs, portQueueNs);
        network.lossRate = lossRate;
        network.crowded = crowded;
        network.policed = caps == Caps.POLICED;
        network.flowCap = route -> flowShare(route, network.events.nowNs >= phaseNs) * network.lineRate;
        List<ModelledLink> links = workload.start(network, messageBytes, fixedStreams);
        long lastNs = phaseNs / 3;
        network.events.runUntil(2 * phaseNs - lastNs);
        double before = lineNs(links, network);
        network.events.runUntil(2 * phaseNs);
        double all = lineNs(links, network);
        int streams =
                links.stream().mapToInt(link -> link.near.sockets.size()).max().orElseThrow();
        int dials = links.stream().mapToInt(link -> link.dials).max().orElseThrow();
        LongSummaryStatistics received =
                links.stream().mapToLong(link -> link.received).summaryStatistics();
        links.forEach(ModelledLink::close);
        return new Result(
                all / (2 * phaseNs),
                (all - before) / lastNs,
                received.getMin() / received.getAverage(),
                streams,
                dials);
    }

    /** How long the bottlenecks need for all that has been received. */
    private double lineNs(List<ModelledLink> links, SwitchedNetwork network) {
        long messages = links.stream().mapToLong(link -> link.received).sum();
        return (double) messages * messageBytes / network.lineRate / workload.bottlenecks();
    }

    private double flowShare(int route, boolean secondPhase) {
        return switch (caps) {
            case NONE -> Double.POSITIVE_INFINITY;
            case STEADY, POLICED -> capShare;
            case UNEVEN -> route % 4 == 0 ? capShare / 10 : capShare;
            case COME -> secondPhase ? capShare : Double.POSITIVE_INFINITY;
            case GO -> secondPhase ? Double.POSITIVE_INFINITY : capShare;
            case TIGHTEN -> secondPhase ? capShare / 4 : capShare;
        };
    }

    private static double logUniform(SplittableRandom random, double least, double most) {
        return least * Math.pow(most / least, random.nextDouble());
    }

    SweepCase withoutCaps() {
        return new SweepCase(
                seed,
                workload,
                Caps.NONE,
                gbitPerSecond,
                roundTripNs,
                portQueueNs,
                lossRate,
                capShare,
                messageBytes,
                phaseNs,
                crowded);
    }

    @Override
    public String toString() {
        return String.format(
                Locale.ROOT,
                "seed %3d %-9s caps %-7s %.2f, %5.1f Gbit/s, rtt %6d us, queue %6d us, loss %.0e%s",
                seed,
                workload,
                caps,
                capShare,
                gbitPerSecond,
                roundTripNs / 1000,
                portQueueNs / 1000,
                lossRate,
                crowded ? ", crowded" : "");
    }
}
