package io.braid.internal.protocol.sweep;

import java.util.ArrayList;
import java.util.List;

/** How links are laid out between hosts, and when each may send. */
enum Workload {
    /** One link that always has data. */
    STREAMING,
    /** Two links that stop and go together. */
    BURSTS,
    /** Four hosts in a ring of two channels. Each passes on what it has received, and starts anew when it has all. */
    RING,
    /** Three workers shard their buffers over three servers, which answer a part once all have sent it. */
    FAN_IN,
    /** Four processes stream to one, so that each could gain only at the others' cost. */
    INCAST,
    /** The same between eight pairs of processes on two machines. */
    NEIGHBOURS;

    private static final int RING_OPERATION_MESSAGES = 24;
    private static final int RING_SLICES = 2;
    private static final int BURST_MESSAGES = 12;
    private static final int SHARD_MESSAGES = 16;

    /** Makes the links and starts them. */
    List<ModelledLink> start(SwitchedNetwork network, int messageBytes, int fixedStreams) {
        List<SwitchedNetwork.Host> hosts = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            hosts.add(network.new Host());
        }
        for (int i = 0; i < 16; i++) {
            hosts.add(network.new Host(hosts.get(i % 2)));
        }
        List<ModelledLink> links = new ArrayList<>();
        Linker linker = (from, to) -> {
            links.add(new ModelledLink(network, hosts.get(from), hosts.get(to), messageBytes, fixedStreams));
            return links.get(links.size() - 1);
        };
        long messageNs = (long) (messageBytes / network.lineRate);
        switch (this) {
            case STREAMING -> linker.link(0, 1).allow(Long.MAX_VALUE);
            case INCAST ->
                List.of(1, 2, 3, 4).forEach(from -> linker.link(from, 0).allow(Long.MAX_VALUE));
            case NEIGHBOURS -> {
                for (int from = 6; from < hosts.size(); from += 2) {
                    linker.link(from, from + 1).allow(Long.MAX_VALUE);
                }
            }
            case BURSTS -> bursts(List.of(linker.link(0, 1), linker.link(0, 1)), network, messageNs);
            case RING -> ring(linker);
            case FAN_IN -> fanIn(linker, network, messageNs);
        }
        return links;
    }

    boolean isLockStep() {
        return this == BURSTS || this == RING || this == FAN_IN;
    }

    /** How many times the line rate all links carry together at best. */
    double bottlenecks() {
        return this == RING ? 4 : this == FAN_IN ? 6 : this == BURSTS ? 0.5 : 1;
    }

    private interface Linker {
        ModelledLink link(int from, int to);
    }

    /** Each pause is as long as a burst takes at the line rate. */
    private static void bursts(List<ModelledLink> links, SwitchedNetwork network, long messageNs) {
        Runnable pause = () -> {
            long received = leastReceived(links);
            if (received % BURST_MESSAGES == 0) {
                network.events.at(
                        network.events.nowNs + (received == 0 ? 0 : messageNs * links.size() * BURST_MESSAGES),
                        () -> links.forEach(link -> link.allow(received + BURST_MESSAGES)));
            }
        };
        links.forEach(link -> link.onReceived = () -> {
            if (link.received == leastReceived(links)) {
                pause.run();
            }
        });
        pause.run();
    }

    private static void ring(Linker linker) {
        ModelledLink[][] out = new ModelledLink[4][2];
        for (int host = 0; host < 4; host++) {
            out[host] = new ModelledLink[] {linker.link(host, (host + 1) % 4), linker.link(host, (host + 1) % 4)};
        }
        for (int host = 0; host < 4; host++) {
            ModelledLink[] next = out[host];
            ModelledLink[] previous = out[(host + 3) % 4];
            Runnable passOn = () -> {
                long operations = Math.min(previous[0].received, previous[1].received) / RING_OPERATION_MESSAGES;
                for (int channel = 0; channel < 2; channel++) {
                    long ready = previous[channel].received + RING_SLICES;
                    next[channel].allow(Math.min(ready, (operations + 1) * RING_OPERATION_MESSAGES));
                }
            };
            previous[0].onReceived = passOn;
            previous[1].onReceived = passOn;
            passOn.run();
        }
    }

    private static void fanIn(Linker linker, SwitchedNetwork network, long messageNs) {
        List<List<ModelledLink>> intoServer = List.of(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        List<List<ModelledLink>> fromServer = List.of(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        for (int worker = 0; worker < 3; worker++) {
            List<ModelledLink> shards = new ArrayList<>();
            List<ModelledLink> answers = new ArrayList<>();
            for (int server = 0; server < 3; server++) {
                shards.add(linker.link(worker, 3 + server));
                answers.add(linker.link(3 + server, worker));
                intoServer.get(server).add(shards.get(server));
                fromServer.get(server).add(answers.get(server));
            }
            long[] started = {-1};
            Runnable nextOperation = () -> {
                long operations = leastReceived(answers) / SHARD_MESSAGES;
                if (operations > started[0]) {
                    started[0] = operations;
                    // Workers that start in the same nanosecond would share the ports more evenly than real ones.
                    network.events.at(
                            network.events.nowNs + network.random.nextLong(4 * messageNs),
                            () -> shards.forEach(shard -> shard.allow((operations + 1) * SHARD_MESSAGES)));
                }
            };
            answers.forEach(answer -> answer.onReceived = nextOperation);
            nextOperation.run();
        }
        for (int server = 0; server < 3; server++) {
            List<ModelledLink> in = intoServer.get(server);
            List<ModelledLink> out = fromServer.get(server);
            in.forEach(shard -> shard.onReceived = () -> out.forEach(answer -> answer.allow(leastReceived(in))));
        }
    }

    private static long leastReceived(List<ModelledLink> links) {
        return links.stream().mapToLong(link -> link.received).min().orElseThrow();
    }
}
