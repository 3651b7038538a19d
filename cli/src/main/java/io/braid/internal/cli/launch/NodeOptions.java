package io.braid.internal.cli.launch;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.config.syntax.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** This node's place in a job, and from it the variables that tell each local rank its own. */
public final class NodeOptions {
    private static final int MAX_LOCAL_RANKS = 1024;
    private static final int MAX_NODES = 65_536;

    /** Below the kernel's own range, so that no outgoing connection takes a port before rank 0 listens on it. */
    private static final int FIRST_PORT = 20_000;

    private static final int PORT_COUNT = 9_000;
    private static final int PORT_ATTEMPTS = 200;

    @Option(names = "--nodes", paramLabel = "COUNT", description = "Nodes in the job; run this on each (default: 1).")
    @Nullable
    Integer nodeCount;

    @Option(names = "--node-rank", paramLabel = "INDEX", description = "This node's number, from 0.")
    @Nullable
    Integer nodeRank;

    @Option(
            names = "--rendezvous",
            paramLabel = "HOST:PORT",
            description = "Where node 0 listens; the same on every node. PyTorch gets the port after it.")
    @Nullable
    String rendezvous;

    public int nodes() {
        return nodeCount == null ? 1 : nodeCount;
    }

    /** Whether the user described a job, which then wins over any launcher's. */
    public boolean given() {
        return nodeCount != null || nodeRank != null || rendezvous != null;
    }

    /** The variables of each of this node's ranks. */
    public List<Map<String, String>> rankVariables(int localRanks, Map<String, String> environment) {
        check(localRanks);
        SecureRandom random = new SecureRandom();
        String address = rendezvous == null ? "127.0.0.1:" + freePortPair(random) : rendezvous.strip();
        HostPort parsed = HostPort.tryParse(address);
        if (parsed == null || parsed.port() == HostPort.MAX_PORT) {
            throw new UsageException("--rendezvous " + address
                    + " is not allowed: use HOST:PORT or [IPV6]:PORT, with a port from 1 to 65534");
        }
        Map<String, String> shared = new HashMap<>();
        shared.put("BRAID_RENDEZVOUS", address);
        shared.put("MASTER_ADDR", parsed.host());
        shared.put("MASTER_PORT", Integer.toString(parsed.port() + 1));
        put(shared, "BRAID_WORLD_SIZE", "WORLD_SIZE", nodes() * localRanks);
        put(shared, "BRAID_LOCAL_SIZE", "LOCAL_WORLD_SIZE", localRanks);
        // On several nodes a rank refuses to meet without a secret. A program that only uses NCCL needs none.
        if (nodes() == 1 && !hasSecret(environment)) {
            byte[] secret = new byte[16];
            random.nextBytes(secret);
            shared.put(GroupOptions.JOB_SECRET.name(), HexFormat.of().formatHex(secret));
        }
        List<Map<String, String>> ranks = new ArrayList<>();
        for (int localRank = 0; localRank < localRanks; localRank++) {
            Map<String, String> own = new HashMap<>(shared);
            put(own, "BRAID_RANK", "RANK", firstRank(localRanks) + localRank);
            put(own, "BRAID_LOCAL_RANK", "LOCAL_RANK", localRank);
            ranks.add(own);
        }
        return ranks;
    }

    /** Lets an exported BRAID_RENDEZVOUS stand for {@code --rendezvous}. */
    void keepExported(Config config) {
        if (rendezvous == null && !config.get(GroupOptions.RENDEZVOUS).isEmpty()) {
            rendezvous = HostPort.parse(GroupOptions.RENDEZVOUS.name(), config.get(GroupOptions.RENDEZVOUS))
                    .toString();
        }
    }

    /** The settings of a job whose ranks are the nodes' launchers, at the port after PyTorch's. */
    Config amongLaunchers(Map<String, String> environment) {
        HostPort job = HostPort.parse("--rendezvous", String.valueOf(rendezvous).strip());
        if (job.port() + 2 > HostPort.MAX_PORT) {
            throw new UsageException("--rendezvous " + job + " is not allowed with --max-restarts, which needs the next"
                    + " two ports too: use a port up to " + (HostPort.MAX_PORT - 2));
        }
        return Config.of(environment)
                .with(Map.of(
                        GroupOptions.RANK, String.valueOf(nodeRank),
                        GroupOptions.WORLD_SIZE, String.valueOf(nodes()),
                        GroupOptions.RENDEZVOUS, new HostPort(job.host(), job.port() + 2).toString()));
    }

    int firstRank(int localRanks) {
        return nodeRank == null ? 0 : nodeRank * localRanks;
    }

    /** Refuses options that do not fit together. */
    public void check(int localRanks) {
        int nodes = nodes();
        if (localRanks < 1 || localRanks > MAX_LOCAL_RANKS) {
            throw new UsageException(localRanks + " ranks on a node are not allowed: use 1 to " + MAX_LOCAL_RANKS);
        }
        if (nodes < 1 || nodes > MAX_NODES) {
            throw new UsageException("--nodes " + nodes + " is not allowed: use 1 to " + MAX_NODES);
        }
        if (nodes > 1 && (nodeRank == null || rendezvous == null)) {
            throw new UsageException("--nodes " + nodes + " needs --node-rank (0 to " + (nodes - 1)
                    + ", another on each node) and --rendezvous (node 0's HOST:PORT)");
        }
        if (nodeRank != null && (nodeRank < 0 || nodeRank >= nodes)) {
            throw new UsageException(
                    "--node-rank " + nodeRank + " is not allowed with --nodes " + nodes + ": use 0 to " + (nodes - 1));
        }
    }

    private static boolean hasSecret(Map<String, String> environment) {
        return Stream.of(GroupOptions.JOB_SECRET, GroupOptions.JOB_SECRET_FILE)
                .anyMatch(option ->
                        !Text.clean(environment.getOrDefault(option.name(), "")).isEmpty());
    }

    private static void put(Map<String, String> variables, String braidName, String torchName, int value) {
        variables.put(braidName, Integer.toString(value));
        variables.put(torchName, Integer.toString(value));
    }

    private static int freePortPair(SecureRandom random) {
        IOException last = null;
        for (int attempt = 0; attempt < PORT_ATTEMPTS; attempt++) {
            int port = FIRST_PORT + 2 * random.nextInt(PORT_COUNT / 2);
            try (ServerSocket first = new ServerSocket(port, 1, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}));
                    ServerSocket second = new ServerSocket(port + 1, 1, first.getInetAddress())) {
                return second.getLocalPort() - 1;
            } catch (IOException e) {
                last = e;
            }
        }
        throw new BraidException(
                "no free port on 127.0.0.1 (" + last + "): bring loopback up, or name one with --rendezvous", last);
    }
}
