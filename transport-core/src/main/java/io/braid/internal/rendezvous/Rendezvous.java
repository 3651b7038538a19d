package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.collective.group.GroupConfig;
import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.spi.Device;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.channels.Selector;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** All ranks of a job, in touch through plain connections to rank 0 and with no links. One thread at a time. */
public final class Rendezvous implements AutoCloseable {
    private final Config config;
    private final Job job;
    private @Nullable Selector selector;

    /** Null in a job of one rank. */
    private @Nullable RendezvousParticipant participant;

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
        } catch (IOException e) {
            throw rendezvous.failure(e);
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
        try {
            return participant == null ? List.of(text) : participant.allGather(text);
        } catch (IOException e) {
            throw failure(e);
        }
    }

    /** The interfaces that the user named, or else the one that routes to the rendezvous. */
    public List<Device> devices() {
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
        if (participant != null) {
            participant.close();
        }
        RendezvousConnection.closeQuietly(selector);
    }

    private void awaitRanks() throws IOException {
        if (job.size() > 1) {
            Duration timeout = GroupConfig.joinTimeout(config);
            selector = Selector.open();
            participant = job.rank() == 0
                    ? new RendezvousServer(job, timeout, selector)
                    : new RendezvousClient(job, timeout, selector);
            route = participant.awaitRanks();
        }
    }

    private BraidException failure(IOException cause) {
        return new BraidException(
                "rank " + rank() + " failed at the rendezvous " + job.endpoint() + ": " + cause.getMessage(), cause);
    }
}
