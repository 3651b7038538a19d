package io.braid.internal.collective.membership;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Processes that run the real {@link Agreement} in virtual time, each under a program that shrinks after a failure and
 * exits once it is left out. As on real links, a route keeps only its latest status while that cannot be delivered, and
 * a process that has ended is found out by a refused dial.
 */
final class SimulatedJob {
    static final long MS = 1_000_000;
    static final long SECOND = 1000 * MS;

    /** The longest that a program takes from a failure to its call of shrink. */
    static final long MAX_STEP_NS = 300 * MS;

    private static final long REFUSAL_NS = 800 * MS;

    private record Event(long atNs, long order, Runnable action) {}

    private record Route(int from, int to) {}

    final class Node {
        final int id;
        final Agreement agreement;
        final Set<View> views = new HashSet<>();

        /** It runs no more. Unless its host went with it, its port refuses. */
        boolean ended;

        boolean paused;
        long installedNs;

        private final long startNs = nowNs;
        private final List<Runnable> afterPause = new ArrayList<>();
        private @Nullable View shrunk;
        private boolean exiting;
        private long wakeNs = Long.MAX_VALUE;

        private Node(int id, View view) {
            this.id = id;
            this.agreement = new Agreement(id, view, peerTimeoutNs, minRanks, (to, status) -> send(id, to, status), 0);
            nodes.add(this);
            act(() -> {});
        }

        long clockNs() {
            return nowNs - startNs;
        }

        boolean isInJob() {
            return !ended && agreement.exclusion() == null;
        }

        /** Has the process do something, as soon as it runs. */
        void act(Runnable action) {
            if (paused) {
                afterPause.add(action);
            } else if (!ended) {
                action.run();
                wakeIn(0);
            }
        }

        private void wakeIn(long delayNs) {
            long atNs = nowNs + Math.min(delayNs, 3600 * SECOND);
            if (atNs < wakeNs) {
                wakeNs = atNs;
                after(atNs - nowNs, () -> {
                    if (wakeNs == atNs) {
                        wakeNs = Long.MAX_VALUE;
                        poll();
                    }
                });
            }
        }

        private void poll() {
            if (paused || ended) {
                return;
            }
            wakeIn(agreement.poll(clockNs()) - clockNs());
            View view = agreement.view();
            if (view.has(id) && views.add(view)) {
                installed.add(view);
                installedNs = nowNs;
            }
            if (agreement.exclusion() != null && !exiting) {
                exiting = true;
                after(50 * MS + random.nextLong(3 * SECOND), () -> act(() -> kill(this)));
            } else if (agreement.hasFailed() && !view.equals(shrunk)) {
                shrunk = view;
                after(
                        random.nextLong(MAX_STEP_NS),
                        () -> act(() -> {
                            if (agreement.view().equals(view)) {
                                agreement.shrink(clockNs());
                            }
                        }));
            }
        }
    }

    final Random random;
    final List<Node> nodes = new ArrayList<>();
    final Set<View> installed = new HashSet<>();
    final long peerTimeoutNs;
    long nowNs;

    private final int minRanks;
    private final PriorityQueue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::atNs).thenComparingLong(Event::order));
    private final Set<Route> cut = new HashSet<>();
    private final Set<Route> dialling = new HashSet<>();
    private final BitSet poweredOff = new BitSet();
    private final Map<Route, MemberStatus> undelivered = new HashMap<>();
    private long order;
    private long growsUntilNs;

    SimulatedJob(Random random, int size, long peerTimeoutNs, int minRanks) {
        this.random = random;
        this.peerTimeoutNs = peerTimeoutNs;
        this.minRanks = minRanks;
        for (int id = 0; id < size; id++) {
            new Node(id, View.first(size));
        }
    }

    void after(long delayNs, Runnable action) {
        events.add(new Event(nowNs + delayNs, order++, action));
    }

    void runFor(long durationNs) {
        long endNs = nowNs + durationNs;
        while (!events.isEmpty() && events.element().atNs <= endNs) {
            Event event = events.remove();
            nowNs = event.atNs;
            event.action.run();
        }
        nowNs = endNs;
    }

    /** Its neighbours' links to it break. */
    void kill(Node node) {
        node.ended = true;
        node.paused = false;
        undelivered.keySet().removeIf(route -> route.from == node.id && random.nextBoolean());
        for (Node other : nodes) {
            undelivered.computeIfPresent(new Route(other.id, node.id), (route, status) -> {
                dial(route);
                return status;
            });
            noticeIfNeighbour(other, node);
        }
    }

    void powerOff(Node node) {
        poweredOff.set(node.id);
        kill(node);
    }

    void pause(Node node) {
        node.paused = !node.ended;
    }

    void resume(Node node) {
        node.paused = false;
        List<Runnable> waiting = List.copyOf(node.afterPause);
        node.afterPause.clear();
        // Its timers may fire before it reads its sockets, or after.
        node.act(() -> {});
        after(random.nextLong(2) * MS, () -> waiting.forEach(node::act));
    }

    void cut(int from, int to) {
        cut.add(new Route(from, to));
    }

    void heal(int from, int to) {
        if (cut.remove(new Route(from, to))) {
            after(random.nextLong(500 * MS), () -> {
                deliver(new Route(from, to));
                deliver(new Route(to, from));
            });
        }
    }

    /** What a call of grow does, from the invitation on. Its collectives fail if any member is lost. */
    void grow(int count, boolean reachable) {
        Node first = nodes.stream().filter(Node::isInJob).findFirst().orElse(null);
        View view = first == null ? null : first.agreement.view();
        if (view == null || nowNs < growsUntilNs || !completesCollective(view)) {
            return;
        }
        long answerNs = (reachable ? 100 : 2000) * MS;
        growsUntilNs = nowNs + answerNs + SECOND;
        BitSet ids = new BitSet();
        ids.set(nodes.size(), nodes.size() + count);
        membersOf(view).forEach(member -> member.act(() -> member.agreement.invite(ids, member.clockNs())));
        List<Node> newcomers = ids.stream().mapToObj(id -> new Node(id, view)).toList();
        if (!reachable) {
            cut(membersOf(view).get(random.nextInt(view.size())).id, ids.nextSetBit(0));
        }
        after(answerNs, () -> {
            BitSet admitted = IdSets.copy(ids);
            membersOf(view).forEach(member -> admitted.and(member.agreement.answered(member.clockNs())));
            boolean completes = completesCollective(view);
            for (Node member : membersOf(view)) {
                after(
                        random.nextLong(100 * MS),
                        () -> member.act(() -> {
                            if (member.agreement.view().equals(view)) {
                                if (completes) {
                                    member.agreement.admit(admitted);
                                } else {
                                    member.agreement.onFailure();
                                }
                            }
                        }));
            }
            newcomers.stream()
                    .filter(newcomer -> !completes || !admitted.get(newcomer.id))
                    .forEach(newcomer -> newcomer.act(newcomer.agreement::leave));
        });
    }

    List<Node> membersOf(View view) {
        return view.members().stream().mapToObj(nodes::get).toList();
    }

    boolean completesCollective(View view) {
        return membersOf(view).stream()
                .allMatch(member -> member.isInJob()
                        && !member.paused
                        && !member.agreement.hasFailed()
                        && member.agreement.view().equals(view));
    }

    /** As the failure detector does for as long as the two are neighbours, in this view or a later one. */
    private void noticeIfNeighbour(Node node, Node gone) {
        after(REFUSAL_NS, () -> {
            if (node.isInJob()) {
                if (node.agreement.isNeighbour(gone.id) && !node.paused && isRefused(new Route(node.id, gone.id))) {
                    node.act(() -> node.agreement.onLinkBroken(gone.id));
                }
                noticeIfNeighbour(node, gone);
            }
        });
    }

    private void send(int from, int to, MemberStatus status) {
        Route route = new Route(from, to);
        if (undelivered.put(route, status) == null || nodes.get(to).ended) {
            after(MS + random.nextLong(random.nextInt(20) == 0 ? 60 * MS : 3 * MS), () -> deliver(route));
        }
    }

    private void deliver(Route route) {
        Node receiver = nodes.get(route.to);
        if (!undelivered.containsKey(route) || cut.contains(route)) {
            return;
        }
        if (receiver.ended) {
            dial(route);
            return;
        }
        MemberStatus status = undelivered.remove(route);
        MemberStatus received = order % 16 == 0 ? throughBytes(status) : status;
        long arrivedNs = nowNs;
        receiver.act(() -> {
            // A link that has timed out may take what it holds with it.
            if (nowNs - arrivedNs < peerTimeoutNs || !nodes.get(route.from).ended) {
                receiver.agreement.onStatus(route.from, received, receiver.clockNs());
            }
        });
    }

    private MemberStatus throughBytes(MemberStatus status) {
        ByteBuffer bytes = ByteBuffer.allocate(MemberStatus.maxBytes(nodes.size()));
        status.write(bytes);
        return MemberStatus.read(bytes.flip());
    }

    private void dial(Route route) {
        Node sender = nodes.get(route.from);
        if (dialling.add(route)) {
            after(REFUSAL_NS, () -> {
                dialling.remove(route);
                if (isRefused(route)) {
                    sender.act(() -> sender.agreement.onRefused(route.to, sender.clockNs()));
                }
            });
        }
    }

    private boolean isRefused(Route route) {
        return !poweredOff.get(route.to) && !cut.contains(route) && !cut.contains(new Route(route.to, route.from));
    }
}
