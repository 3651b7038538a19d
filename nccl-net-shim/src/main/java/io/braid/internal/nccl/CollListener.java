package io.braid.internal.nccl;

import io.braid.UsageException;
import io.braid.internal.collective.group.Group;
import io.braid.internal.collective.group.GroupConfig;
import io.braid.internal.collective.group.Member;
import io.braid.internal.collective.group.Membership;
import io.braid.internal.config.Config;
import io.braid.internal.reduction.ReductionClient;
import io.braid.internal.reduction.ReductionSettings;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * CollNet's listener. Its handle is an ordinary address, with which the ranks form a group of their own. NCCL hangs if
 * connect fails on only some ranks, so they decide everything in that group.
 */
final class CollListener extends Resource {
    /** The ranks come straight from an exchange of NCCL's, and NCCL cannot abort a connect. */
    private static final Duration JOIN_TIMEOUT = Duration.ofMinutes(1);

    private static final GroupConfig VOTERS = new GroupConfig(
            64 << 10, 2, 0, true, JOIN_TIMEOUT, ChronoUnit.FOREVER.getDuration(), Duration.ZERO, 0, null);

    private final FixedAddressEngine engine;
    private final Config config;
    private final Acceptor acceptor;
    private volatile boolean used;

    CollListener(long contextId, FixedAddressEngine engine, Config config, int deviceIndex, long handleAddress) {
        super(contextId);
        this.engine = engine;
        this.config = config;
        acceptor = engine.listen(deviceIndex);
        ConnectHandle.write(handleAddress, acceptor.address());
    }

    /**
     * Blocks. Null if the ranks have agreed to use the ring.
     *
     * @param handles the address of one pointer for each node, in the order of the ranks that listen for them
     * @param node not the place of this listener's handle, if ranks are interleaved across the nodes
     */
    @Nullable
    CollComm connect(long handles, int size, int node) {
        if (handles == 0 || node < 0 || node >= size) {
            throw new UsageException("there is no node " + node + " among " + size + " handles");
        }
        List<byte[]> addresses = new ArrayList<>();
        for (int other = 0; other < size; other++) {
            addresses.add(ConnectHandle.address(Memory.getLong(handles + (long) other * Long.BYTES)));
        }
        int rank = placeAmong(addresses);
        used = true;
        List<Member> members =
                addresses.stream().map(address -> new Member("", address)).toList();
        Group group = Group.formOnBorrowedEngine(engine, acceptor, new Membership(rank, members, List.of(), VOTERS));
        CollComm comm = null;
        try {
            ReductionSettings settings = agreedSettings(group);
            ReductionClient client =
                    settings == null ? null : ReductionClient.create(engine, settings, rank, addresses, false);
            comm = client == null ? null : CollComm.open(contextId(), group, client);
            return comm == null ? null : ResourceTable.add(comm);
        } finally {
            if (comm == null) {
                group.close();
            }
        }
    }

    @Override
    void release() {
        if (!used) {
            acceptor.close();
        }
    }

    private int placeAmong(List<byte[]> addresses) {
        byte[] own = Arrays.copyOf(acceptor.address(), Acceptor.MAX_ADDRESS_BYTES);
        return IntStream.range(0, addresses.size())
                .filter(place -> Arrays.equals(addresses.get(place), own))
                .findFirst()
                .orElseThrow(
                        () -> new UsageException("none of the " + addresses.size() + " handles is this listener's"));
    }

    private @Nullable ReductionSettings agreedSettings(Group group) {
        ReductionSettings settings = null;
        String own;
        try {
            settings = ReductionSettings.of(config);
            own = settings == null ? "no BRAID_REDUCERS" : settings.toString();
        } catch (UsageException e) {
            Log.warn("allreduces use the ring, not reduction servers: " + e.getMessage());
            own = "unusable settings";
        }
        List<String> all = group.allGather(own);
        for (int other = 0; other < group.size(); other++) {
            String theirs = all.get(other);
            if (!theirs.equals(own)) {
                throw new UsageException("the nodes disagree: node " + group.rank() + " has " + own + ", and node "
                        + other + " has " + theirs + "; give all the same. Allreduces use the ring");
            }
        }
        return settings;
    }
}
