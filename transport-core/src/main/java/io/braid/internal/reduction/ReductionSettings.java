package io.braid.internal.reduction;

import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.OptionTypes;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.wire.ListenerAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A rank's reduction servers, and the rule for when they beat the ring. */
public final class ReductionSettings {
    /** Smaller allreduces stay on the ring. The plugin's tuner has the same number. */
    public static final long MIN_ALLREDUCE_BYTES = 1 << 20;

    private static final Duration JOIN_TIMEOUT = Duration.ofSeconds(10);

    /** What the servers must gain on paper, since filling and draining their pipeline costs a few percent. */
    private static final double MIN_GAIN = 1.1;

    final List<HostPort> servers;

    /** In the order in which a rank tries them. */
    final List<String> secrets;

    final Duration joinTimeout;
    private final int minServers;

    private ReductionSettings(Config config) {
        servers = config.get(GroupOptions.REDUCERS);
        minServers = config.get(GroupOptions.REDUCERS_MIN);
        String jobSecret = GroupOptions.jobSecret(config);
        // A launcher may make up a secret for a job whose servers go by certificates alone.
        secrets = TlsOptions.isOn(config) && !jobSecret.isEmpty()
                ? List.of(secret(jobSecret), secret(""))
                : List.of(secret(jobSecret));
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
            return "two ranks send as much through servers as round a ring";
        }
        if (minServers == OptionTypes.AUTO && shareAnInterface(addresses)) {
            return "ranks that share a network interface send more through servers than round a ring";
        }
        return servers.size() < minServers(ranks) ? tooFew(ranks, "BRAID_REDUCERS names " + servers.size()) : null;
    }

    String tooFew(int ranks, String present) {
        return (minServers == OptionTypes.AUTO
                        ? ranks + " ranks need " + minServers(ranks) + " servers to beat the ring"
                        : "BRAID_REDUCERS_MIN asks for " + minServers + " servers")
                + ", and " + present;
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
