package io.braid.collective;

import io.braid.Settings;
import io.braid.internal.Engines;
import io.braid.internal.collective.group.Group;
import io.braid.internal.collective.group.GroupConfig;
import io.braid.internal.collective.group.Member;
import io.braid.internal.collective.group.Membership;
import io.braid.internal.config.Config;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.LinkRole;
import io.braid.testing.Ranks;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;

/** Ranks on loopback that are told that they lie on different hosts. It counts what they send between those. */
final class SimulatedHosts {
    private interface Observer {
        Object onReturn(String method, Object[] arguments, Object result);
    }

    /** By host. */
    final AtomicLongArray sentBytes;

    final AtomicLongArray receivedBytes;

    private final int[] hostByRank;
    private final Map<ByteBuffer, Integer> hostByAddress = new ConcurrentHashMap<>();

    /** @param hostByRank numbers below the number of ranks */
    SimulatedHosts(int... hostByRank) {
        this.hostByRank = hostByRank;
        this.sentBytes = new AtomicLongArray(hostByRank.length);
        this.receivedBytes = new AtomicLongArray(hostByRank.length);
    }

    int hostOf(int rank) {
        return hostByRank[rank];
    }

    /** As {@link Ranks#run}. */
    void run(Settings settings, Ranks.Body<Communicator> body) throws InterruptedException {
        int size = hostByRank.length;
        Config config = Config.of(settings.with("BRAID_LOCAL_SIZE", "" + size).toMap());
        List<Engine> engines = new ArrayList<>();
        List<Acceptor> acceptors = new ArrayList<>();
        List<Member> members = new ArrayList<>();
        for (int rank = 0; rank < size; rank++) {
            engines.add(counting(Engines.open(config), hostByRank[rank]));
            acceptors.add(engines.get(rank).listen(0));
            members.add(
                    new Member("host" + hostByRank[rank], acceptors.get(rank).address()));
        }
        List<Integer> ranks = IntStream.range(0, size).boxed().toList();
        Ranks.each(size, rank -> {
            Membership membership = new Membership(rank, members, ranks, GroupConfig.of(config, size, 0));
            Group group = Group.form(engines.get(rank), acceptors.get(rank), membership);
            try (Communicator world = new Communicator(group, config, false)) {
                body.run(world);
            }
        });
    }

    private Engine counting(Engine engine, int host) {
        return observed(Engine.class, engine, (method, arguments, result) -> {
            if (result instanceof Acceptor acceptor) {
                hostByAddress.put(ByteBuffer.wrap(acceptor.address()), host);
            }
            return result instanceof Channel channel
                    ? counting(channel, host, hostByAddress.get(ByteBuffer.wrap((byte[]) arguments[1])))
                    : result;
        });
    }

    private Channel counting(Channel channel, int from, int to) {
        // The failure detector's links are left out, as their bytes depend on the time.
        AtomicBoolean carriesData = new AtomicBoolean();
        return observed(Channel.class, channel, (method, arguments, result) -> {
            if (method.equals("labelPeer")) {
                carriesData.set(arguments[1] == LinkRole.DATA);
            } else if (method.equals("post") && from != to && carriesData.get()) {
                sentBytes.addAndGet(from, (long) arguments[1]);
                receivedBytes.addAndGet(to, (long) arguments[1]);
            }
            return result;
        });
    }

    private static <T> T observed(Class<T> type, T real, Observer observer) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (self, method, arguments) -> {
                    try {
                        return observer.onReturn(method.getName(), arguments, method.invoke(real, arguments));
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                }));
    }

    @Override
    public String toString() {
        return "hosts by rank " + Arrays.toString(hostByRank);
    }
}
