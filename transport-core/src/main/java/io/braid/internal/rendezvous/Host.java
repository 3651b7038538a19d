package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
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
import org.jspecify.annotations.Nullable;

/** Rank 0's side of the rendezvous, served by the calling thread. The port is open only until all ranks have come. */
final class Host implements Meeting {
    /** Beyond this many connections that have proved nothing, the oldest makes room. A real rank dials again. */
    private static final int MAX_STRANGERS = 256;

    private static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(5);
    private static final int MAX_LISTED_RANGES = 64;

    private final class Visitor {
        final Line line;
        final byte[] challenge = handshake.challenge();
        final Deadline handshakeDeadline = Deadline.after(HANDSHAKE_TIMEOUT);
        final ArrayDeque<String> texts = new ArrayDeque<>();

        /** 0 until it has proved itself. */
        int rank;

        Visitor(Line line) {
            this.line = line;
        }
    }

    private final Job job;
    private final Endpoint endpoint;
    private final Duration timeout;
    private final Selector selector;
    private final Handshake handshake;
    private final Set<Visitor> strangers = new LinkedHashSet<>();
    private final Map<Integer, Visitor> guests = new TreeMap<>();
    private @Nullable ServerSocketChannel listener;
    private Deadline deadline;

    /** How long after {@link #startNs} the deadline lies. */
    private Duration allowed;

    private long startNs = System.nanoTime();
    private long otherJobs;
    private long turnedAway;

    Host(Job job, Duration timeout, Selector selector) {
        this.job = job;
        this.endpoint = job.endpoint();
        this.timeout = timeout;
        this.selector = selector;
        this.handshake = new Handshake(job.secret());
        this.deadline = Deadline.after(timeout);
        this.allowed = timeout;
    }

    @Override
    public InetAddress convene() throws IOException {
        listen();
        serveUntil(() -> guests.size() == job.size() - 1, rank -> !guests.containsKey(rank), "did not arrive");
        stopListening();
        InetAddress reachedBy = InetAddress.getLoopbackAddress();
        for (Visitor guest : guests.values()) {
            reachedBy = reachedBy.isLoopbackAddress() ? guest.line.localAddress() : reachedBy;
        }
        tellAll(List.of(new Frame(Frame.Kind.TEXT, 0, reachedBy.getHostAddress())));
        return reachedBy;
    }

    @Override
    public List<String> allGather(String text) throws IOException {
        startNs = System.nanoTime();
        deadline = Deadline.after(timeout);
        IntPredicate silent =
                rank -> guests.containsKey(rank) && guests.get(rank).texts.isEmpty();
        serveUntil(() -> guests.keySet().stream().noneMatch(silent::test), silent, "fell silent");
        List<Frame> frames = new ArrayList<>(List.of(new Frame(Frame.Kind.TEXT, 0, text)));
        guests.forEach((rank, guest) -> frames.add(new Frame(Frame.Kind.TEXT, rank, guest.texts.remove())));
        tellAll(frames);
        return frames.stream().map(Frame::text).toList();
    }

    @Override
    public void close() {
        Line.closeQuietly(listener);
        strangers.forEach(stranger -> stranger.line.close());
        guests.values().forEach(guest -> guest.line.close());
    }

    private void listen() throws IOException {
        listener = ServerSocketChannel.open();
        listener.setOption(StandardSocketOptions.SO_REUSEADDR, true);
        try {
            listener.bind(endpoint.listeningAddress(), job.size() + 4 * MAX_STRANGERS);
        } catch (BindException e) {
            throw new UsageException("rank 0 cannot listen at " + endpoint + " (" + e.getMessage()
                    + "): set BRAID_RENDEZVOUS to a free port on every rank");
        }
        listener.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
    }

    /** Before any rank goes on, so that one which at once forms a second group does not knock at this meeting. */
    private void stopListening() throws IOException {
        Line.closeQuietly(listener);
        List.copyOf(strangers).forEach(this::turnAway);
        selector.selectNow();
        if (turnedAway > 0) {
            Log.info("the rendezvous at " + endpoint + " turned away " + turnedAway + " connections");
        }
    }

    private void serveUntil(BooleanSupplier done, IntPredicate missing, String fault) throws IOException {
        while (!done.getAsBoolean()) {
            if (deadline.passed()) {
                throw fail(
                        Frame.Kind.TIMEOUT,
                        0,
                        ranks(missing) + " of " + job.size() + " " + fault + " at the rendezvous "
                                + endpoint + " within " + Deadline.describe(System.nanoTime() - startNs) + " ("
                                + job.sizeSource()
                                + (otherJobs == 0 ? "" : "; " + otherJobs + " came with another BRAID_JOB_SECRET")
                                + "): check that they run and can reach that port, or raise BRAID_JOIN_TIMEOUT");
            }
            Line.select(selector);
            for (SelectionKey key : selector.selectedKeys()) {
                if (key.isValid() && key.attachment() instanceof Visitor visitor) {
                    serve(visitor);
                } else if (key.isValid()) {
                    accept((ServerSocketChannel) key.channel());
                }
            }
            while (!strangers.isEmpty()
                    && strangers.iterator().next().handshakeDeadline.passed()) {
                turnAway(strangers.iterator().next());
            }
        }
    }

    /** A few at a time, so that a flood cannot push a real rank out before its answer is read. */
    private void accept(ServerSocketChannel server) throws IOException {
        for (int i = 0; i < 16; i++) {
            SocketChannel socket;
            try {
                socket = server.accept();
            } catch (IOException e) {
                if (strangers.isEmpty()) {
                    throw new IOException(
                            e.getMessage() + "; rank 0 needs a descriptor for each rank, so raise ulimit -n", e);
                }
                turnAway(strangers.iterator().next());
                return;
            }
            if (socket == null) {
                return;
            }
            greet(socket);
        }
    }

    private void greet(SocketChannel socket) {
        if (strangers.size() >= MAX_STRANGERS + job.size() - guests.size()) {
            turnAway(strangers.iterator().next());
        }
        try {
            Visitor visitor = new Visitor(new Line(socket, selector));
            visitor.line.key.attach(visitor);
            visitor.line.write(visitor.challenge);
            strangers.add(visitor);
        } catch (IOException e) {
            Line.closeQuietly(socket);
            turnedAway++;
        }
    }

    private void serve(Visitor visitor) {
        try {
            visitor.line.flush();
            if (visitor.rank == 0) {
                examine(visitor);
                return;
            }
            Frame frame = visitor.line.readFrame();
            if (frame != null) {
                if (frame.kind() != Frame.Kind.TEXT || !visitor.texts.isEmpty()) {
                    throw new IOException("it spoke out of turn");
                }
                visitor.texts.add(frame.text());
            }
        } catch (IOException e) {
            if (visitor.rank != 0) {
                throw lose(visitor, e);
            }
            turnAway(visitor);
        }
    }

    private void examine(Visitor visitor) throws IOException {
        byte[] bytes = visitor.line.read(Handshake.CLAIM_BYTES);
        if (bytes == null) {
            return;
        }
        Handshake.Claim claim = handshake.verify(visitor.challenge, bytes);
        if (claim == null) {
            otherJobs++;
            visitor.line.write(new byte[Handshake.VERDICT_BYTES]);
            turnAway(visitor);
            return;
        }
        visitor.line.write(handshake.admission(visitor.challenge, bytes));
        if (claim.size() != job.size() || guests.containsKey(claim.rank())) {
            // It hears of the failure with the others, under a number that is nobody's.
            guests.put(-1, visitor);
            throw fail(
                    Frame.Kind.USAGE,
                    0,
                    claim.size() == job.size()
                            ? "two processes say that they are rank " + claim.rank()
                                    + ": give each its own rank, and each job its own BRAID_JOB_SECRET"
                            : "rank " + claim.rank() + " says that the job has " + claim.size()
                                    + " ranks, and rank 0 has " + job.sizeSource() + ": give all the same number");
        }
        strangers.remove(visitor);
        visitor.rank = claim.rank();
        guests.put(visitor.rank, visitor);
        // Only this rank knows who is missing, so it gives up when the first guest would.
        Duration patience = Duration.ofMillis(claim.patienceMs());
        Duration sinceStart = patience.plusNanos(System.nanoTime() - startNs);
        if (sinceStart.compareTo(allowed) < 0) {
            allowed = sinceStart;
            deadline = Deadline.after(patience);
        }
    }

    private void turnAway(Visitor stranger) {
        strangers.remove(stranger);
        stranger.line.close();
        turnedAway++;
    }

    /** Reads nothing meanwhile: a guest that has its answer may leave while others are still being served. */
    private void tellAll(List<Frame> frames) throws IOException {
        byte[] bytes = Frame.encode(frames);
        Deadline limit = Deadline.after(timeout);
        List<Visitor> waiting = new ArrayList<>(guests.values());
        waiting.forEach(guest -> guest.line.queue(bytes));
        while (true) {
            waiting.removeIf(this::flush);
            if (waiting.isEmpty()) {
                return;
            }
            if (limit.passed()) {
                throw lose(waiting.get(0), new IOException("it read nothing for " + limit));
            }
            Line.select(selector);
        }
    }

    private boolean flush(Visitor guest) {
        try {
            return guest.line.flush();
        } catch (IOException e) {
            throw lose(guest, e);
        }
    }

    private BraidException lose(Visitor guest, IOException cause) {
        return fail(
                Frame.Kind.LOST,
                guest.rank,
                "rank " + guest.rank + " was lost at the rendezvous " + endpoint + " (" + cause.getMessage()
                        + "): see that rank's log");
    }

    private BraidException fail(Frame.Kind kind, int rank, String message) {
        Frame frame = new Frame(kind, rank, message);
        byte[] bytes = Frame.encode(List.of(frame));
        for (Visitor guest : guests.values()) {
            try {
                guest.line.write(bytes);
            } catch (IOException e) {
                // That rank is gone, and needs no telling.
            }
        }
        return frame.toException();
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
