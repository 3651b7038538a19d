package io.braid.internal.protocol;

import static io.braid.internal.protocol.Simulation.MS;
import static io.braid.internal.protocol.Simulation.SECOND;

import io.braid.PeerLostException;
import io.braid.internal.codec.BlockCodec;
import io.braid.internal.codec.CodingPolicy;
import io.braid.internal.protocol.Simulation.Reach;
import io.braid.internal.protocol.Simulation.SimulatedConnection;
import io.braid.internal.wire.FrameHeader;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** One seed's story: random messages through random faults, which then end, after which all must arrive. */
public final class ChaosScenario {
    private static final long HEALED_WITHIN_NS = 60 * SECOND;
    private static final List<CodingPolicy.Mode> MODES = List.of(CodingPolicy.Mode.values());
    private static final Reach[] FAULTY_REACHES = {
        Reach.OPEN, Reach.OPEN, Reach.OPEN, Reach.SILENT, Reach.SILENT, Reach.MTU_HOLE, Reach.LOSSY
    };

    private final Random random;
    private final Simulation simulation;
    private final SimulatedCallers traffic;
    private final int messageCount;
    private final int rejectedPath;
    private long senderAwayUntilNs;
    private long receiverAwayUntilNs;

    private ChaosScenario(long seed) {
        random = new Random(seed);
        double[] pathRates = new double[1 + random.nextInt(2)];
        Arrays.setAll(pathRates, path -> 0.005 + random.nextDouble() / 10);
        LinkOptions options = new LinkOptions(
                120 * SECOND,
                pick(0, 100, 32 << 10, 64 << 10),
                pick(4096, 10_000, 1 << 20),
                16 << 10,
                random.nextBoolean(),
                true,
                MODES.get(random.nextInt(MODES.size())));
        simulation = new Simulation(seed, options, pick(0, 0, 1, 2, 5), random.nextInt(4) > 0, pathRates);
        simulation.zeroCopy = true;
        simulation.oneWay = random.nextInt(4) == 0;
        rejectedPath = pathRates.length > 1 && random.nextInt(4) == 0 ? random.nextInt(2) : -1;
        simulation.delayNs = pick(0, 1, 10) * MS;
        simulation.flowRate = number -> new Random(seed * 1000 + number).nextInt(5) == 0 ? 0.0005 : 0.02;
        boolean tiny = random.nextInt(5) == 0;
        messageCount = 1 + random.nextInt(tiny ? 600 : 30);
        int[] sizes = new int[messageCount];
        int maxBytes = tiny ? 4000 : messageCount < 8 ? 3 * BlockCodec.MAX_BYTES : 96 << 10;
        Arrays.setAll(sizes, i -> random.nextInt(tiny ? pick(1, 50, 4000) : pick(1, 300, 40_000, maxBytes)));
        traffic = new SimulatedCallers(simulation, pick(1, 2, 8), maxBytes, number -> sizes[(int) number]);
        traffic.compressibleFrom = pick(0, 0, 3);
        traffic.watching = random.nextInt(4) == 0;
    }

    /** Runs the seeds from the first argument up to the second. */
    public static void main(String[] arguments) {
        run(Long.parseLong(arguments[0]), Long.parseLong(arguments[1]));
    }

    /** Returns how many streams were given up in all. */
    static long run(long firstSeed, long endSeed) {
        long redials = 0;
        for (long seed = firstSeed; seed < endSeed; seed++) {
            try {
                redials += new ChaosScenario(seed).run();
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError("seed " + seed + " failed; replay it with -Dchaos.seed=" + seed + ": " + e, e);
            }
        }
        return redials;
    }

    private long run() {
        int faultOdds = pick(5, 20, 100);
        long healNs = simulation.nowNs + pick(50, 300, 3000) * MS;
        boolean closesEarly = random.nextBoolean();
        boolean cancels = random.nextInt(4) == 0;
        while (traffic.received < messageCount || traffic.sent < messageCount) {
            long nowNs = simulation.nowNs;
            SimulatedCallers.check(nowNs < healNs + HEALED_WITHIN_NS, "no progress after message " + traffic.received);
            if (nowNs >= healNs) {
                heal();
            } else if (random.nextInt(faultOdds) == 0) {
                injectFault(nowNs);
            }
            if (rejectedPath >= 0) {
                simulation.reach[rejectedPath] = Reach.REFUSING;
            }
            if (nowNs >= senderAwayUntilNs && !simulation.near.frozen && traffic.sent < messageCount) {
                traffic.send(messageCount);
            }
            if (nowNs >= receiverAwayUntilNs && !simulation.far.frozen) {
                traffic.receive(messageCount);
            }
            if (cancels
                    && simulation.sender.streams.stream().anyMatch(OutStream::borrowsMemory)
                    && random.nextInt(8) == 0) {
                cancelSends();
                break;
            }
            if (closesEarly && traffic.sent == messageCount) {
                simulation.sender.beginClose(nowNs);
            }
            checkBounds();
            simulation.stepNs = random.nextInt(8) == 0 ? 10 * MS : MS / 2;
            simulation.step();
        }
        simulation.close();
        SimulatedCallers.check(simulation.receiver.earlyBytes() == 0, "a stash was never freed");
        return simulation.sender.redials;
    }

    /**
     * The sender closes or fails, and reuses its buffers while the network still holds chunks. No receive may see that,
     * and after a close all completed sends must still arrive.
     */
    private void cancelSends() {
        long heldUntilNs = simulation.nowNs + pick(50, 200, 800, 1500) * MS;
        simulation.connections.forEach(flow -> flow.stalledUntilNs = heldUntilNs);
        heal();
        simulation.stepNs = 10 * MS;
        simulation.step();
        boolean orderly = random.nextBoolean();
        if (orderly) {
            simulation.sender.beginClose(simulation.nowNs);
        } else {
            simulation.sender.close();
        }
        long closedNs = simulation.nowNs;
        long owed = orderly ? simulation.sender.finishedMessages() : 0;
        try {
            while (simulation.nowNs < heldUntilNs + SECOND || traffic.received < owed) {
                SimulatedCallers.check(simulation.nowNs < closedNs + HEALED_WITHIN_NS, "a completed send is lost");
                if (simulation.sender.isHandedBack()) {
                    traffic.reuseCancelled();
                } else {
                    SimulatedCallers.check(simulation.nowNs < closedNs + SECOND, "the close takes a second");
                }
                traffic.receive(messageCount);
                simulation.step();
            }
        } catch (PeerLostException stranded) {
            SimulatedCallers.check(simulation.receiver.finishedMessages() >= owed, "a completed send is lost");
        }
    }

    private void heal() {
        Arrays.setAll(simulation.reach, path -> path == rejectedPath ? Reach.REFUSING : Reach.OPEN);
        simulation.near.frozen = false;
        simulation.far.frozen = false;
    }

    private void checkBounds() {
        SimulatedCallers.check(
                simulation.receiver.earlyBytes() <= FrameHeader.CREDIT_BYTES, "the stash outgrew the credit");
        SimulatedCallers.check(
                simulation.sender.inlineBytesInUse() <= FrameHeader.CREDIT_BYTES, "the copies outgrew the credit");
        SimulatedCallers.check(simulation.near.sockets.size() <= 160, "too many streams");
    }

    private void injectFault(long nowNs) {
        SimulatedConnection flow = simulation.connections.isEmpty()
                ? null
                : simulation.connections.get(random.nextInt(simulation.connections.size()));
        int path = random.nextInt(simulation.reach.length);
        switch (random.nextInt(12)) {
            case 0 -> senderAwayUntilNs = nowNs + random.nextInt(200) * MS;
            case 1 -> receiverAwayUntilNs = nowNs + random.nextInt(200) * MS;
            case 2 -> simulation.connections.forEach(each -> each.reset(random.nextBoolean(), random.nextBoolean()));
            case 3 -> {
                simulation.reach[path] = FAULTY_REACHES[random.nextInt(FAULTY_REACHES.length)];
                if (simulation.reach[path] == Reach.SILENT) {
                    simulation.connections.stream()
                            .filter(each -> each.dial.path() == path)
                            .forEach(SimulatedConnection::blackHole);
                }
            }
            case 4 -> (random.nextBoolean() ? simulation.near : simulation.far).frozen = random.nextInt(4) == 0;
            default -> {
                if (flow != null) {
                    injectConnectionFault(flow, nowNs);
                }
            }
        }
    }

    private void injectConnectionFault(SimulatedConnection flow, long nowNs) {
        switch (random.nextInt(9)) {
            case 0 -> flow.blackHole();
            case 1 -> flow.back.blackHole = true;
            case 2 -> flow.stalledUntilNs = nowNs + random.nextInt(1500) * MS;
            case 3 -> flow.reset(random.nextBoolean(), random.nextBoolean());
            case 4, 5 -> flow.forward.damage(random.nextInt(pick(FrameHeader.HEADER_BYTES, 500, 50_000)), anyBits());
            case 6 -> flow.back.damage(random.nextInt(2 * FrameHeader.HEADER_BYTES), anyBits());
            default -> flow.reset(true, true);
        }
    }

    private int anyBits() {
        return 1 + random.nextInt(255);
    }

    private int pick(int... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
