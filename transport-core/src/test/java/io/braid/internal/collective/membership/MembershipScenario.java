package io.braid.internal.collective.membership;

import static io.braid.internal.collective.membership.SimulatedJob.MS;
import static io.braid.internal.collective.membership.SimulatedJob.SECOND;

import io.braid.internal.collective.membership.SimulatedJob.Node;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/** One seed's job, faults and checks. The kind of fault tells which ranks are sure to have the right to go on. */
final class MembershipScenario {
    /** What may follow the peer timeout. */
    private static final long FEW_SECONDS_NS = 6 * SECOND;

    private static final int MAX_FAULTS = 6;
    private static final int MAX_NEWCOMERS = 5;

    private enum Faults {
        /** Any ranks but one are killed. All others go on. */
        KILLS,
        /** Anything happens to fewer than half of the ranks. All others go on. */
        MINORITY,
        /** A few routes are cut for good. Each costs at most one rank. */
        ROUTES,
        /** Anything happens to any rank. */
        ANY
    }

    private final Random random;
    private final Faults faults;
    private final int size;
    private final SimulatedJob job;
    private final long silenceNs;
    private final List<Node> victims;
    private int cutRoutes;
    private long lastFaultNs;

    private MembershipScenario(long seed) {
        random = new Random(new SplittableRandom(seed).nextLong());
        faults = Faults.values()[(int) (seed % Faults.values().length)];
        size = seed % 99 == 98
                ? 64 - random.nextInt(2) * random.nextInt(32)
                : 2 + random.nextInt(random.nextInt(8) == 0 ? 19 : 6);
        job = new SimulatedJob(random, size, new long[] {2, 5, 8, 20}[random.nextInt(4)] * SECOND, 0);
        silenceNs = Math.max(job.peerTimeoutNs, Agreement.MIN_SILENCE_NS);
        List<Node> shuffled = new ArrayList<>(job.nodes);
        Collections.shuffle(shuffled, random);
        victims = shuffled.subList(
                0,
                switch (faults) {
                    case KILLS -> size - 1;
                    case MINORITY -> (size - 1) / 2;
                    case ROUTES -> 0;
                    case ANY -> size;
                });
    }

    public static void main(String[] arguments) {
        run(Long.parseLong(arguments[0]), Long.parseLong(arguments[1]));
    }

    /** Returns how many successors there were. */
    static long run(long firstSeed, long endSeed) {
        long successors = 0;
        for (long seed = firstSeed; seed < endSeed; seed++) {
            MembershipScenario scenario = new MembershipScenario(seed);
            try {
                successors += scenario.run();
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError(
                        "seed " + seed + " failed; replay it with -Dmembership.seed=" + seed + ": " + e + scenario, e);
            }
        }
        return successors;
    }

    private int run() {
        job.runFor(SECOND + random.nextLong(2 * SECOND));
        for (int left = 1 + random.nextInt(MAX_FAULTS); left > 0; left--) {
            if (random.nextInt(faults == Faults.ANY ? 2 : 4) == 0) {
                job.grow(1 + random.nextInt(Math.min(size + 1, MAX_NEWCOMERS)), random.nextInt(4) > 0);
                if (random.nextBoolean()) {
                    job.runFor(random.nextLong(250 * MS));
                } else {
                    awaitSuccessor(SECOND);
                }
            }
            inject();
            lastFaultNs = Math.max(lastFaultNs, job.nowNs);
            awaitNextFault();
        }
        long endNs = lastFaultNs + silenceNs + FEW_SECONDS_NS;
        job.runFor(Math.max(0, endNs - job.nowNs));
        checkOneLine();
        checkProgress();

        // Whoever wakes or comes back now finds that the others have finished and exited.
        job.nodes.stream().filter(node -> node.isInJob() && !node.paused).forEach(job::kill);
        int before = job.installed.size();
        for (Node node : job.nodes) {
            job.resume(node);
            job.nodes.forEach(other -> job.heal(node.id, other.id));
        }
        job.runFor(silenceNs + FEW_SECONDS_NS);
        checkOneLine();
        checkSettled();
        return before - 1;
    }

    /** Often until just when votes are under way. */
    private void awaitNextFault() {
        if (random.nextBoolean()) {
            job.runFor(random.nextLong(random.nextBoolean() ? 2 * SECOND : 2 * silenceNs));
        } else {
            awaitSuccessor(silenceNs + SECOND);
        }
    }

    /** Until the first process has seen all votes, and the others have not. */
    private void awaitSuccessor(long limitNs) {
        long endNs = job.nowNs + limitNs;
        int before = job.installed.size();
        while (job.installed.size() == before && job.nowNs < endNs) {
            job.runFor(MS);
        }
    }

    private void inject() {
        if (faults == Faults.ROUTES) {
            cutRoute();
            return;
        }
        List<Node> some = new ArrayList<>(faults == Faults.ANY ? job.nodes : victims);
        if (faults == Faults.KILLS) {
            some.addAll(job.nodes.subList(size, job.nodes.size()));
        }
        Collections.shuffle(some, random);
        List<Node> hit = some.subList(0, Math.min(some.size(), 1 + random.nextInt(random.nextBoolean() ? 1 : size)));
        switch (faults == Faults.KILLS ? 0 : random.nextInt(faults == Faults.ANY ? 9 : 5)) {
            case 0 -> hit.forEach(job::kill);
            case 1 -> hit.forEach(job::powerOff);
            case 2 -> {
                hit.forEach(job::pause);
                perhapsLater(() -> hit.forEach(job::resume));
            }
            case 3, 4 -> partition(hit);
            case 5 -> cutRoute();
            case 6, 7 -> partition(aheadOrNew());
            default -> hit.forEach(node -> node.act(node.agreement::onFailure));
        }
    }

    /** The worst partition: between those that know the latest view, or wait for it, and the rest. */
    private List<Node> aheadOrNew() {
        int epoch = job.installed.stream().mapToInt(View::epoch).max().orElseThrow();
        return job.nodes.stream()
                .filter(node -> node.agreement.view().epoch() == epoch || node.views.isEmpty())
                .toList();
    }

    private void partition(List<Node> side) {
        List<Node> rest = new ArrayList<>(job.nodes);
        rest.removeAll(side);
        List<Runnable> heals = new ArrayList<>();
        for (Node one : side) {
            for (Node other : rest) {
                job.cut(one.id, other.id);
                job.cut(other.id, one.id);
                heals.add(() -> job.heal(one.id, other.id));
                heals.add(() -> job.heal(other.id, one.id));
            }
        }
        if (faults == Faults.MINORITY) {
            // Newcomers would be a way round the partition, and so make it a matter of single routes.
            side.forEach(one -> {
                for (int id = job.nodes.size(); id < size + MAX_FAULTS * MAX_NEWCOMERS; id++) {
                    job.cut(one.id, id);
                    job.cut(id, one.id);
                }
            });
            heals.add(() -> side.forEach(one -> job.nodes.forEach(other -> {
                job.heal(one.id, other.id);
                job.heal(other.id, one.id);
            })));
        }
        perhapsLater(() -> heals.forEach(Runnable::run));
    }

    /** An operation's link on the route fails after the peer timeout. */
    private void cutRoute() {
        Node from = job.nodes.get(random.nextInt(size));
        Node to = job.nodes.get((from.id + 1 + random.nextInt(size - 1)) % size);
        if (faults == Faults.ROUTES && 2 * (cutRoutes + 1) > size) {
            return;
        }
        cutRoutes++;
        boolean both = random.nextBoolean();
        job.cut(from.id, to.id);
        if (both) {
            job.cut(to.id, from.id);
        }
        job.after(
                job.peerTimeoutNs,
                () -> to.act(() -> {
                    if (to.agreement.view().has(from.id)) {
                        to.agreement.onLinkBroken(from.id);
                    }
                }));
        if (faults == Faults.ANY) {
            perhapsLater(() -> {
                job.heal(from.id, to.id);
                job.heal(to.id, from.id);
            });
        }
    }

    private void perhapsLater(Runnable repair) {
        if (random.nextInt(3) > 0) {
            long delayNs = random.nextBoolean()
                    ? random.nextLong(2 * silenceNs)
                    : silenceNs - SECOND + random.nextLong(3 * SECOND);
            job.after(delayNs, repair);
            lastFaultNs = Math.max(lastFaultNs, job.nowNs + delayNs);
        }
    }

    /** Of any two groups that ever took effect, the later has nobody whom the earlier had left behind. */
    private void checkOneLine() {
        BitSet leftBehind = new BitSet();
        BitSet seen = new BitSet();
        List<View> line = job.installed.stream()
                .sorted(Comparator.comparingInt(View::epoch).thenComparingInt(view -> -view.size()))
                .toList();
        for (View view : line) {
            check(!view.members().intersects(leftBehind), "the job has split: " + line);
            leftBehind.or(IdSets.without(seen, view.members()));
            seen.or(view.members());
        }
    }

    private void checkProgress() {
        checkSettled();
        List<Node> first = job.nodes.subList(0, size);
        if (faults == Faults.ROUTES) {
            check(first.stream().filter(node -> !node.isInJob()).count() <= cutRoutes, "too many were left out");
        } else {
            for (Node node : first) {
                check(
                        node.isInJob()
                                || (faults == Faults.KILLS
                                        ? node.ended && node.agreement.exclusion() == null
                                        : victims.contains(node)),
                        "process " + node.id + " had the right to go on");
            }
        }
    }

    /** Every process that runs has an error, or a group that works. */
    private void checkSettled() {
        for (Node node : job.nodes) {
            if (node.isInJob() && !node.paused) {
                check(
                        node.agreement.view().has(node.id) && job.completesCollective(node.agreement.view()),
                        "process " + node.id + " still waits");
            }
        }
    }

    private static void check(boolean holds, String otherwise) {
        if (!holds) {
            throw new AssertionError(otherwise);
        }
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder("\n" + faults + " on " + size + " ranks, peer timeout "
                + job.peerTimeoutNs / MS + " ms, last fault at " + lastFaultNs / MS + " ms, now " + job.nowNs / MS);
        for (Node node : job.nodes) {
            text.append("\n" + node.id + (node.ended ? " ended " : node.paused ? " paused " : " runs ")
                    + node.agreement.view() + " since " + node.installedNs / MS
                    + (node.agreement.hasFailed() ? " failed " : " ") + node.agreement.exclusion());
        }
        return text.toString();
    }
}
