package io.braid.internal.rendezvous;

import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.collective.RankLostException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.util.Deadline;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.net.UnknownHostException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The rendezvous as any rank but 0 sees it. It keeps dialling until rank 0 is there. */
final class RendezvousClient implements RendezvousParticipant {
    /** For one attempt to connect and be challenged. */
    private static final Duration ATTEMPT_TIMEOUT = Duration.ofSeconds(5);

    /** How much longer than its own limit a client waits, so that it hears from rank 0 who is missing. */
    private static final Duration GRACE = Duration.ofSeconds(3);

    /** Lets an attempt that starts at the deadline succeed, or at least learn why it fails. */
    private static final Duration MIN_ANSWER_TIME = Duration.ofMillis(50);

    private static final Duration REDIAL_STEP = Duration.ofMillis(50);
    private static final int ATTEMPTS_PER_STEP = 20;
    private static final int MAX_REDIAL_STEPS = 10;
    private static final Duration LONGEST = Duration.ofDays(36_500);

    /** One attempt to read, which gives null if it is too early. */
    private interface Reading<T> {
        @Nullable
        T attempt() throws IOException;
    }

    private final Job job;
    private final HostPort endpoint;
    private final Duration timeout;
    private final Selector selector;
    private final RendezvousHandshake handshake;
    private @Nullable RendezvousConnection connection;

    RendezvousClient(Job job, Duration timeout, Selector selector) {
        this.job = job;
        this.endpoint = job.endpoint();
        this.timeout = timeout.compareTo(LONGEST) < 0 ? timeout : LONGEST;
        this.selector = selector;
        this.handshake = new RendezvousHandshake(job.secret());
    }

    @Override
    public InetAddress awaitRanks() throws IOException {
        long endNs = System.nanoTime() + timeout.toNanos();
        Deadline deadline = Deadline.after(timeout);
        Deadline withGrace = Deadline.after(timeout.plus(GRACE));
        for (int attempt = 0; ; attempt++) {
            try {
                InetAddress[] addresses = InetAddress.getAllByName(endpoint.host());
                authenticate(dial(addresses[attempt % addresses.length], deadline), endNs, deadline, withGrace);
                break;
            } catch (ProtocolException e) {
                throw new UsageException("rank " + job.rank() + " cannot use the rendezvous " + endpoint + ", as "
                        + e.getMessage() + ": set BRAID_RENDEZVOUS to a port that only this job uses");
            } catch (IOException e) {
                close();
                if (deadline.passed()) {
                    throw new WaitTimeoutException(
                            "rank 0 did not open the rendezvous " + endpoint + " within " + deadline
                                    + " (" + (e instanceof UnknownHostException ? "unknown host " : "") + e.getMessage()
                                    + "): check that it runs there and that rank " + job.rank()
                                    + " can reach that port, or raise BRAID_JOIN_TIMEOUT");
                }
                backOff(attempt, deadline);
            }
        }
        String rankZero = nextText(withGrace);
        InetAddress own = Objects.requireNonNull(connection).localAddress();
        // By loopback means from rank 0's own host, where the address that others reach it by serves this rank too.
        return own.isLoopbackAddress() ? InetAddress.getByName(rankZero) : own;
    }

    @Override
    public List<String> allGather(String text) {
        Objects.requireNonNull(connection)
                .queue(RendezvousMessage.encode(
                        List.of(new RendezvousMessage(RendezvousMessage.Kind.TEXT, job.rank(), text))));
        Deadline deadline = Deadline.after(timeout.plus(GRACE));
        List<String> texts = new ArrayList<>();
        while (texts.size() < job.size()) {
            texts.add(nextText(deadline));
        }
        return texts;
    }

    @Override
    public void close() {
        RendezvousConnection.closeQuietly(connection);
    }

    /** Slower and slower, as a thousand ranks may be dialling. Selecting also releases the closed socket. */
    private void backOff(int attempt, Deadline deadline) throws IOException {
        int steps = Math.min(1 + attempt / ATTEMPTS_PER_STEP, MAX_REDIAL_STEPS);
        RendezvousConnection.select(selector, Math.min(steps * REDIAL_STEP.toNanos(), deadline.remainingNs()));
    }

    private RendezvousConnection dial(InetAddress address, Deadline deadline) throws IOException {
        SocketChannel socket = SocketChannel.open();
        RendezvousConnection dialled = new RendezvousConnection(socket, selector);
        connection = dialled;
        dialled.key.interestOps(SelectionKey.OP_CONNECT);
        socket.connect(new InetSocketAddress(address, endpoint.port()));
        Deadline attempt = Deadline.after(ATTEMPT_TIMEOUT);
        await(() -> socket.finishConnect() ? socket : null, attempt, deadline);
        if (socket.getLocalAddress().equals(socket.getRemoteAddress())) {
            // TCP connects a socket to itself if it draws the port that it dials; the reset frees that port at once.
            socket.setOption(StandardSocketOptions.SO_LINGER, 0);
            throw new IOException("nothing listens there");
        }
        dialled.key.interestOps(SelectionKey.OP_READ);
        return dialled;
    }

    private void authenticate(RendezvousConnection to, long endNs, Deadline deadline, Deadline withGrace)
            throws IOException {
        byte[] challenge =
                await(() -> to.read(RendezvousHandshake.CHALLENGE_BYTES), Deadline.after(ATTEMPT_TIMEOUT), deadline);
        long remainingMs = Math.max(0, TimeUnit.NANOSECONDS.toMillis(endNs - System.nanoTime()));
        byte[] claim = handshake.claim(challenge, new RendezvousHandshake.Claim(job.rank(), job.size(), remainingMs));
        to.write(claim);
        byte[] verdict = await(() -> to.read(RendezvousHandshake.VERDICT_BYTES), withGrace, withGrace);
        if (!MessageDigest.isEqual(verdict, handshake.admission(challenge, claim))) {
            throw new UsageException("rank " + job.rank() + " was refused at the rendezvous " + endpoint
                    + ", which has another job secret: give all ranks the same BRAID_JOB_SECRET, and each job its own"
                    + " BRAID_RENDEZVOUS");
        }
    }

    private String nextText(Deadline deadline) {
        RendezvousConnection from = Objects.requireNonNull(connection);
        RendezvousMessage message;
        try {
            message = await(() -> readOrFlush(from), deadline, deadline);
        } catch (SocketTimeoutException e) {
            throw new WaitTimeoutException("rank 0 fell silent at the rendezvous " + endpoint + " for " + deadline
                    + ": see that rank's log, or raise BRAID_JOIN_TIMEOUT");
        } catch (IOException e) {
            throw new RankLostException(
                    0,
                    "rank 0 was lost at the rendezvous " + endpoint + " (" + e.getMessage() + "): see that rank's log");
        }
        if (message.kind() != RendezvousMessage.Kind.TEXT) {
            throw message.toException();
        }
        return message.text();
    }

    /** Reading comes first, as rank 0 may have said why it closed the connection. */
    private static @Nullable RendezvousMessage readOrFlush(RendezvousConnection from) throws IOException {
        RendezvousMessage message = from.readMessage();
        if (message == null) {
            from.flush();
        }
        return message;
    }

    private <T> T await(Reading<T> reading, Deadline one, Deadline other) throws IOException {
        long limitNs = Math.max(MIN_ANSWER_TIME.toNanos(), Math.min(one.remainingNs(), other.remainingNs()));
        Deadline limit = Deadline.after(Duration.ofNanos(limitNs));
        while (true) {
            T result = reading.attempt();
            if (result != null) {
                return result;
            }
            if (limit.passed()) {
                throw new SocketTimeoutException("no answer");
            }
            RendezvousConnection.select(selector, limit.remainingNs());
        }
    }
}
