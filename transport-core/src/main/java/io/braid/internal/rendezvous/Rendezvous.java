package io.braid.internal.rendezvous;

import io.braid.UsageException;
import io.braid.internal.Engines;
import io.braid.internal.collective.group.GroupConfig;
import io.braid.internal.config.Config;
import io.braid.internal.config.Option;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.FixedAddressEngine;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** All ranks of a job, in touch through links with rank 0 on an engine of their own. One thread at a time. */
public final class Rendezvous implements AutoCloseable {
    /** One rank's side of the rendezvous. Its links end with the engine that it was given. */
    interface Participant {
        /** Waits for all ranks, and returns the address of this host by which the others can reach it. */
        InetAddress awaitRanks();

        List<String> allGather(String text);
    }

    /** With no copies, a send that has finished has arrived. */
    static final Map<Option<?>, String> ENGINE_SETTINGS = Map.of(
            TcpOptions.INLINE_BYTES, "0",
            TcpOptions.STREAMS, "1",
            TcpOptions.ZERO_COPY, "off",
            TcpOptions.PROGRESS, "caller");

    private final Config config;
    private final Job job;
    private @Nullable FixedAddressEngine engine;

    /** Null in a job of one rank. */
    private @Nullable Participant participant;

    private InetAddress route = InetAddress.getLoopbackAddress();

    private Rendezvous(Config config) {
        this.config = config;
        this.job = Job.require(config);
    }

    /** Waits for all ranks of the job that the variables describe. */
    public static Rendezvous join(Config config) {
        Rendezvous rendezvous = new Rendezvous(config);
        boolean joined = false;
        try {
            rendezvous.awaitRanks();
            joined = true;
            return rendezvous;
        } finally {
            if (!joined) {
                rendezvous.close();
            }
        }
    }

    public int rank() {
        return job.rank();
    }

    public int size() {
        return job.size();
    }

    /** Every rank's text, by rank. Each has at most 64 KiB. */
    public List<String> allGather(String text) {
        int sizeBytes = text.getBytes(StandardCharsets.UTF_8).length;
        if (sizeBytes > RendezvousMessage.MAX_TEXT_BYTES) {
            throw new UsageException("the rendezvous carries " + RendezvousMessage.MAX_TEXT_BYTES
                    + " bytes for each rank, not " + sizeBytes + ": send less at a time");
        }
        return participant == null ? List.of(text) : participant.allGather(text);
    }

    /** The interfaces that the user named, or else the one that routes to the rendezvous. */
    public List<Device> devices() {
        return devices(config, route);
    }

    static List<Device> devices(Config config, InetAddress route) {
        if (InterfaceSelector.isSetByUser(config)) {
            return InterfaceSelector.select(config);
        }
        Device device = InterfaceSelector.withAddress(route);
        if (device == null && route.isLoopbackAddress()) {
            device = InterfaceSelector.withAddress(InetAddress.getLoopbackAddress());
        }
        return device == null ? InterfaceSelector.select(config) : List.of(device);
    }

    @Override
    public void close() {
        if (engine != null) {
            Formation.closeUninterrupted(engine);
        }
    }

    private void awaitRanks() {
        if (job.size() > 1) {
            Duration timeout = GroupConfig.joinTimeout(config);
            RendezvousAddress address = job.address();
            engine = Engines.openForFixedAddresses(config.with(ENGINE_SETTINGS));
            participant = job.rank() == 0
                    ? new RendezvousServer(job, address, timeout, engine)
                    : new RendezvousClient(job, address, timeout, engine);
            route = participant.awaitRanks();
        }
    }
}
