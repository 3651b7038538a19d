package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Rank 0's side of the rendezvous, served by the calling thread. The port is open only until all ranks have come. */
final class RendezvousServer implements RendezvousParticipant {
    /** Beyond this many connections that have proved nothing, the oldest makes room. A real rank dials again. */
    private static final int MAX_UNAUTHENTICATED = 256;

    private static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(5);
    private static final int MAX_LISTED_RANGES = 64;
    private static final Pattern IP_LITERAL = Pattern.compile("[0-9]{1,3}(\\.[0-9]{1,3}){3}|.*:.*");

    private final class Client {
        final RendezvousConnection connection;
        final byte[] challenge = handshake.challenge();
        final Deadline handshakeDeadline = Deadline.after(HANDSHAKE_TIMEOUT);
        final ArrayDeque<String> texts = new ArrayDeque<>();

        /** 0 until it has proved itself. */
        int rank;

        Client(RendezvousConnection connection) {
            this.connection = connection;
        }
    }

    private final Job job;
    private final HostPort endpoint;
    private final Duration timeout;
    private final Selector selector;
    private final RendezvousHandshake handshake;
    private final Set<Client> unauthenticated = new LinkedHashSet<>();
    private final Map<Integer, Client> members = new TreeMap<>();
    private @Nullable ServerSocketChannel listener;
    private Deadline deadline;

    /** How long after {@link #startNs} the deadline lies. */
    private Duration allowed;

    private long startNs = System.nanoTime();
    private long otherJobs;
    private long rejected;

    RendezvousServer(Job job, Duration timeout, Selector selector) {
        this.job = job;
        this.endpoint = job.endpoint();
        this.timeout = timeout;
        this.selector = selector;
        this.handshake = new RendezvousHandshake(job.secret());
        this.deadline = Deadline.after(timeout);
        this.allowed = timeout;
    }

    @Override
    public InetAddress awaitRanks() throws IOException {
        listen();
        serveUntil(() -> members.size() == job.size() - 1, rank -> !members.containsKey(rank), "did not arrive");
        stopListening();
        InetAddress reachedBy = InetAddress.getLoopbackAddress();
        for (Client member : members.values()) {
            reachedBy = reachedBy.isLoopbackAddress() ? member.connection.localAddress() : reachedBy;
        }
        broadcast(List.of(new RendezvousMessage(RendezvousMessage.Kind.TEXT, 0, reachedBy.getHostAddress())));
        return reachedBy;
    }

    @Override
    public List<String> allGather(String text) throws IOException {
        startNs = System.nanoTime();
        deadline = Deadline.after(timeout);
        IntPredicate silent =
                rank -> members.containsKey(rank) && members.get(rank).texts.isEmpty();
        serveUntil(() -> members.keySet().stream().noneMatch(silent::test), silent, "fell silent");
        List<RendezvousMessage> messages =
                new ArrayList<>(List.of(new RendezvousMessage(RendezvousMessage.Kind.TEXT, 0, text)));
        members.forEach((rank, member) ->
                messages.add(new RendezvousMessage(RendezvousMessage.Kind.TEXT, rank, member.texts.remove())));
        broadcast(messages);
        return messages.stream().map(RendezvousMessage::text).toList();
    }

    @Override
    public void close() {
        RendezvousConnection.closeQuietly(listener);
        unauthenticated.forEach(client -> client.connection.close());
        members.values().forEach(member -> member.connection.close());
    }

    private void listen() throws IOException {
        listener = ServerSocketChannel.open();
        listener.setOption(StandardSocketOptions.SO_REUSEADDR, true);
        try {
            listener.bind(listeningAddress(), job.size() + 4 * MAX_UNAUTHENTICATED);
        } catch (BindException e) {
            throw new UsageException("rank 0 cannot listen at " + endpoint + " (" + e.getMessage()
                    + "): set BRAID_RENDEZVOUS to a free port on every rank");
        }
        listener.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
    }

    /**
     * A name can mean something else to other hosts than it does here, as when a host's own name resolves to 127.0.1.1,
     * so only localhost and an address of this host narrow what is bound.
     */
    private InetSocketAddress listeningAddress() throws IOException {
        String host = endpoint.host();
        if (host.equalsIgnoreCase("localhost") || IP_LITERAL.matcher(host).matches()) {
            InetAddress address = InetAddress.getByName(host);
            if (address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null) {
                return new InetSocketAddress(address, endpoint.port());
            }
        }
        return new InetSocketAddress(endpoint.port());
    }

    /** Before any rank goes on, so that one which at once forms a second group does not connect to this rendezvous. */
    private void stopListening() throws IOException {
        RendezvousConnection.closeQuietly(listener);
        List.copyOf(unauthenticated).forEach(this::reject);
        selector.selectNow();
        if (rejected > 0) {
            Log.info("the rendezvous at " + endpoint + " rejected " + rejected + " connections");
        }
    }

    private void serveUntil(BooleanSupplier done, IntPredicate missing, String fault) throws IOException {
        while (!done.getAsBoolean()) {
            if (deadline.passed()) {
                throw fail(
                        RendezvousMessage.Kind.TIMEOUT,
                        0,
                        ranks(missing) + " of " + job.size() + " " + fault + " at the rendezvous "
                                + endpoint + " within " + Deadline.describe(System.nanoTime() - startNs) + " ("
                                + job.sizeSource()
                                + (otherJobs == 0 ? "" : "; " + otherJobs + " came with another BRAID_JOB_SECRET")
                                + "): check that they run and can reach that port, or raise BRAID_JOIN_TIMEOUT");
            }
            RendezvousConnection.select(selector, Math.min(deadline.remainingNs(), untilHandshakeTimeoutNs()));
            for (SelectionKey key : selector.selectedKeys()) {
                if (key.isValid() && key.attachment() instanceof Client client) {
                    serve(client);
                } else if (key.isValid()) {
                    accept((ServerSocketChannel) key.channel());
                }
            }
            while (untilHandshakeTimeoutNs() <= 0) {
                reject(unauthenticated.iterator().next());
            }
        }
    }

    /** The oldest unauthenticated client is the first whose time runs out. */
    private long untilHandshakeTimeoutNs() {
        return unauthenticated.isEmpty()
                ? Long.MAX_VALUE
                : unauthenticated.iterator().next().handshakeDeadline.remainingNs();
    }

    /** A few at a time, so that a flood cannot push a real rank out before its answer is read. */
    private void accept(ServerSocketChannel server) throws IOException {
        for (int i = 0; i < 16; i++) {
            SocketChannel socket;
            try {
                socket = server.accept();
            } catch (IOException e) {
                if (unauthenticated.isEmpty()) {
                    throw new IOException(
                            e.getMessage() + "; rank 0 needs a descriptor for each rank, so raise ulimit -n", e);
                }
                reject(unauthenticated.iterator().next());
                return;
            }
            if (socket == null) {
                return;
            }
            challenge(socket);
        }
    }

    private void challenge(SocketChannel socket) {
        if (unauthenticated.size() >= MAX_UNAUTHENTICATED + job.size() - members.size()) {
            reject(unauthenticated.iterator().next());
        }
        try {
            Client client = new Client(new RendezvousConnection(socket, selector));
            client.connection.key.attach(client);
            client.connection.write(client.challenge);
            unauthenticated.add(client);
        } catch (IOException e) {
            RendezvousConnection.closeQuietly(socket);
            rejected++;
        }
    }

    private void serve(Client client) {
        try {
            client.connection.flush();
            if (client.rank == 0) {
                authenticate(client);
                return;
            }
            RendezvousMessage message = client.connection.readMessage();
            if (message != null) {
                if (message.kind() != RendezvousMessage.Kind.TEXT || !client.texts.isEmpty()) {
                    throw new IOException("it sent an unexpected message");
                }
                client.texts.add(message.text());
            }
        } catch (IOException e) {
            if (client.rank != 0) {
                throw failLost(client, e);
            }
            reject(client);
        }
    }

    private void authenticate(Client client) throws IOException {
        byte[] bytes = client.connection.read(RendezvousHandshake.CLAIM_BYTES);
        if (bytes == null) {
            return;
        }
        RendezvousHandshake.Claim claim = handshake.verify(client.challenge, bytes);
        if (claim == null) {
            otherJobs++;
            client.connection.write(new byte[RendezvousHandshake.VERDICT_BYTES]);
            reject(client);
            return;
        }
        client.connection.write(handshake.admission(client.challenge, bytes));
        if (claim.size() != job.size() || members.containsKey(claim.rank())) {
            // It hears of the failure with the others, under a number that is nobody's.
            members.put(-1, client);
            throw fail(
                    RendezvousMessage.Kind.USAGE,
                    0,
                    claim.size() == job.size()
                            ? "two processes say that they are rank " + claim.rank()
                                    + ": give each its own rank, and each job its own BRAID_JOB_SECRET"
                            : "rank " + claim.rank() + " says that the job has " + claim.size()
                                    + " ranks, and rank 0 has " + job.sizeSource() + ": give all the same number");
        }
        unauthenticated.remove(client);
        client.rank = claim.rank();
        members.put(client.rank, client);
        // Only this rank knows who is missing, so it gives up when the first client would.
        Duration remaining = Duration.ofMillis(claim.remainingMs());
        Duration sinceStart = remaining.plusNanos(System.nanoTime() - startNs);
        if (sinceStart.compareTo(allowed) < 0) {
            allowed = sinceStart;
            deadline = Deadline.after(remaining);
        }
    }

    private void reject(Client client) {
        unauthenticated.remove(client);
        client.connection.close();
        rejected++;
    }

    /** Reads nothing meanwhile: a client that has its answer may leave while others are still being served. */
    private void broadcast(List<RendezvousMessage> messages) throws IOException {
        byte[] bytes = RendezvousMessage.encode(messages);
        Deadline limit = Deadline.after(timeout);
        List<Client> waiting = new ArrayList<>(members.values());
        waiting.forEach(member -> member.connection.queue(bytes));
        while (true) {
            waiting.removeIf(this::flush);
            if (waiting.isEmpty()) {
                return;
            }
            if (limit.passed()) {
                throw failLost(waiting.get(0), new IOException("it read nothing for " + limit));
            }
            RendezvousConnection.select(selector, limit.remainingNs());
        }
    }

    private boolean flush(Client member) {
        try {
            return member.connection.flush();
        } catch (IOException e) {
            throw failLost(member, e);
        }
    }

    private BraidException failLost(Client member, IOException cause) {
        return fail(
                RendezvousMessage.Kind.LOST,
                member.rank,
                "rank " + member.rank + " was lost at the rendezvous " + endpoint + " (" + cause.getMessage()
                        + "): see that rank's log");
    }

    private BraidException fail(RendezvousMessage.Kind kind, int rank, String text) {
        RendezvousMessage message = new RendezvousMessage(kind, rank, text);
        byte[] bytes = RendezvousMessage.encode(List.of(message));
        for (Client member : members.values()) {
            try {
                member.connection.write(bytes);
            } catch (IOException e) {
                // That rank is gone, and needs no telling.
            }
        }
        return message.toException();
    }

    /** Such as "ranks 2, 5-7". */
    private String ranks(IntPredicate chosen) {
        List<String> ranges = new ArrayList<>();
        for (int rank = 1; rank < job.size() && ranges.size() <= MAX_LISTED_RANGES; rank++) {
            if (chosen.test(rank)) {
                int first = rank;
                while (rank + 1 < job.size() && chosen.test(rank + 1)) {
                    rank++;
                }
                ranges.add(ranges.size() == MAX_LISTED_RANGES ? "..." : first == rank ? "" + rank : first + "-" + rank);
            }
        }
        String list = String.join(", ", ranges);
        return (list.matches("[0-9]+") ? "rank " : "ranks ") + list;
    }
}
