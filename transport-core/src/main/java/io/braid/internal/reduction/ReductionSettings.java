package io.braid.internal.reduction;

import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.OptionTypes;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.util.Threads;
import io.braid.internal.wire.ListenerAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A rank's reduction servers, and the rule for when they beat the ring. */
public final class ReductionSettings {
    /** Smaller allreduces stay on the ring. The plugin's tuner has the same number. */
    public static final long MIN_ALLREDUCE_BYTES = 1 << 20;

    private static final Duration JOIN_TIMEOUT = Duration.ofSeconds(10);

    private static final Duration SECRET_FILE_TIMEOUT = Duration.ofSeconds(1);

    /** What the servers must gain on paper, since filling and draining their pipeline costs a few percent. */
    private static final double MIN_GAIN = 1.1;

    final List<HostPort> servers;
    final Duration joinTimeout;
    private final Config config;
    private final String firstSecret;
    private final int minServers;

    private ReductionSettings(Config config) {
        servers = config.get(GroupOptions.REDUCERS);
        minServers = config.get(GroupOptions.REDUCERS_MIN);
        this.config = config;
        firstSecret = GroupOptions.jobSecret(config);
        Duration peerTimeout = config.get(TcpOptions.PEER_TIMEOUT);
        joinTimeout = peerTimeout.isZero() || peerTimeout.compareTo(JOIN_TIMEOUT) > 0 ? JOIN_TIMEOUT : peerTimeout;
    }

    /** Null if no server is named. */
    public static @Nullable ReductionSettings of(Config config) {
        return config.get(GroupOptions.REDUCERS).isEmpty() ? null : new ReductionSettings(config);
    }

    static String secret(String jobSecret) {
        return "reducer " + jobSecret;
    }

    /**
     * What a rank offers a server, in this order. A group that joins anew in mid-run may find the secret's file
     * rotated, on some servers or on all.
     */
    List<String> secrets() {
        List<String> texts = new ArrayList<>(List.of(latestSecret(), firstSecret));
        if (TlsOptions.isOn(config)) {
            // A launcher may make up a secret for a job whose servers go by certificates alone.
            texts.add("");
        }
        return texts.stream().distinct().map(ReductionSettings::secret).toList();
    }

    /** The file is read on another thread, since its mount may have stalled. */
    private String latestSecret() {
        if (!config.isSet(GroupOptions.JOB_SECRET_FILE)) {
            return firstSecret;
        }
        FutureTask<String> read = new FutureTask<>(() -> GroupOptions.jobSecret(config));
        try {
            Threads.daemon("braid-secret", read).start();
            return read.get(SECRET_FILE_TIMEOUT.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException | TimeoutException | OutOfMemoryError unreadable) {
            return firstSecret;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return firstSecret;
        }
    }

    /**
     * The fewest servers that beat the ring. For each byte of an allreduce, a ring sends 2(n - 1)/n over every link. With
     * m servers a rank sends 1, and a server n/m.
     */
    int minServers(int ranks) {
        return minServers != OptionTypes.AUTO
                ? minServers
                : (int) Math.ceil(MIN_GAIN * ranks * ranks / (2.0 * (ranks - 1)));
    }

    /**
     * Why a group would be faster on the ring, or null if it would not. The answer is the same on all ranks.
     *
     * @param addresses of the ranks' listeners, at least two
     */
    @Nullable
    String objection(List<byte[]> addresses) {
        int ranks = addresses.size();
        if (minServers == OptionTypes.AUTO && ranks == 2) {
            return "two nodes send as much through servers as round a ring";
        }
        if (minServers == OptionTypes.AUTO && shareAnInterface(addresses)) {
            return "ranks that share a network interface send more through servers than round a ring";
        }
        if (minServers == OptionTypes.AUTO && addresses.stream().anyMatch(ReductionSettings::hasSeveralPaths)) {
            return "a rank has several network cards, of which a ring uses all and the servers only one";
        }
        return servers.size() < minServers(ranks) ? tooFew(ranks, "BRAID_REDUCERS names " + servers.size()) : null;
    }

    String tooFew(int ranks, String present) {
        return (minServers == OptionTypes.AUTO
                        ? ranks + " nodes need " + minServers(ranks) + " servers to beat the ring"
                        : "BRAID_REDUCERS_MIN asks for " + minServers + " servers")
                + ", and " + present;
    }

    private static boolean hasSeveralPaths(byte[] address) {
        return ListenerAddress.decode(address).endpoints().size() > 1;
    }

    /** Ranks on loopback stand in for hosts, as in a trial on one machine. */
    private boolean shareAnInterface(List<byte[]> addresses) {
        boolean trial = servers.stream().allMatch(server -> server.host().matches("(?i)localhost|127\\.[0-9.]+|::1"));
        Set<ByteBuffer> seen = new HashSet<>();
        for (byte[] address : addresses) {
            if (!seen.add(ByteBuffer.wrap(
                    ListenerAddress.decode(address).endpoints().get(0).address()))) {
                return !trial;
            }
        }
        return false;
    }

    /** What must be the same on all ranks, in words for an error. */
    @Override
    public String toString() {
        return "BRAID_REDUCERS=" + servers.stream().map(HostPort::toString).collect(Collectors.joining(","))
                + (minServers == OptionTypes.AUTO ? "" : ", BRAID_REDUCERS_MIN=" + minServers);
    }
}
