package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.os.SourceAddress;
import io.braid.internal.rendezvous.RendezvousMessage.Kind;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Rank 0's side of the rendezvous, served by the calling thread. */
final class RendezvousServer implements Rendezvous.Participant {
    /** How long the other ranks get to hear why the rendezvous has failed. */
    private static final Duration FOR_A_FAILURE = Duration.ofSeconds(2);

    private final class Client {
        final MessageLink link;

        /** Signalled when it is worth polling, so that a wake-up costs little however many ranks there are. */
        final Wakeup news = wakeup.child();

        @Nullable
        JoinRequest request;

        /** Its part of the next all-gather. */
        @Nullable
        String text;

        Client(LinkPair pair) {
            link = new MessageLink(pair, 1);
            news.signal();
        }
    }

    private final Job job;
    private final Duration timeout;
    private final RendezvousPort port;
    private final Wakeup wakeup = new Wakeup();
    private final List<Client> clients = new ArrayList<>();
    private final Map<Integer, Client> members = new TreeMap<>();
    private long startNs = System.nanoTime();
    private Deadline deadline;

    RendezvousServer(Job job, RendezvousAddress address, Duration timeout, FixedAddressEngine engine) {
        this.job = job;
        this.timeout = timeout;
        this.deadline = Deadline.after(timeout);
        this.port = RendezvousPort.open(address, engine, deadline);
    }

    @Override
    public InetAddress awaitRanks() {
        while (true) {
            port.listener().signalOnProgress(wakeup);
            for (LinkPair pair; (pair = port.listener().poll()) != null; ) {
                clients.add(new Client(pair));
            }
            serveClients();
            if (members.size() == job.size() - 1) {
                break;
            }
            sleep(rank -> !members.containsKey(rank), "did not arrive");
        }
        // Before any rank goes on, so that one which at once forms a second group does not join this rendezvous.
        port.listener().close();
        List.copyOf(clients).stream().filter(client -> client.request == null).forEach(this::drop);
        InetAddress reachedBy = reachedBy();
        broadcast(RendezvousMessage.of(Kind.TEXT, 0, JoinRequest.text(reachedBy)), members.values(), timeout);
        return reachedBy;
    }

    @Override
    public List<String> allGather(String text) {
        startNs = System.nanoTime();
        deadline = Deadline.after(timeout);
        IntPredicate silent = rank -> Objects.requireNonNull(members.get(rank)).text == null;
        for (serveClients(); members.keySet().stream().anyMatch(silent::test); serveClients()) {
            sleep(silent, "fell silent");
        }
        List<String> texts = new ArrayList<>(List.of(text));
        for (Client member : members.values()) {
            texts.add(Objects.requireNonNull(member.text));
            member.text = null;
        }
        broadcast(new RendezvousMessage(Kind.TEXT, 0, texts), members.values(), timeout);
        return texts;
    }

    private void sleep(IntPredicate missing, String fault) {
        Threads.checkNotInterrupted();
        if (deadline.passed()) {
            List<Integer> ranks =
                    IntStream.range(1, job.size()).filter(missing).boxed().toList();
            throw fail(
                    Kind.TIMEOUT,
                    0,
                    RankRanges.describe(ranks) + " of " + job.size() + " " + fault + " at the rendezvous "
                            + port.endpoint()
                            + " within " + Deadline.describe(System.nanoTime() - startNs) + " (" + job.sizeSource()
                            + (port.listener().hasRefusedAClient() ? "; some came with another BRAID_JOB_SECRET" : "")
                            + "): check that they run and can reach that port, or raise BRAID_JOIN_TIMEOUT");
        }
        wakeup.await(deadline);
    }

    private void serveClients() {
        for (Client client : List.copyOf(clients)) {
            if (client.news.consume()) {
                JoinRequest request = serve(client);
                if (request != null) {
                    admit(client, request);
                }
            }
        }
    }

    /** Returns the request of a client that has just said who it is. */
    private @Nullable JoinRequest serve(Client client) {
        JoinRequest known = client.request;
        try {
            RendezvousMessage message = client.link.receive();
            if (message == null) {
                client.link.signalOnMessage(client.news);
                return null;
            }
            client.news.signal();
            if (known == null) {
                return JoinRequest.of(message);
            }
            if (message.kind() != Kind.TEXT || client.text != null) {
                throw new BraidException("it sent an unexpected message");
            }
            client.text = message.texts().get(0);
        } catch (BraidException e) {
            drop(client);
            if (known != null) {
                throw fail(
                        Kind.LOST,
                        known.rank(),
                        "rank " + known.rank() + " was lost at the rendezvous " + port.endpoint() + ": "
                                + Exceptions.firstSentence(e) + ". Read the log of rank " + known.rank());
            }
        }
        return null;
    }

    private void admit(Client client, JoinRequest request) {
        if (request.size() != job.size()) {
            throw fail(
                    Kind.USAGE,
                    0,
                    "rank " + request.rank() + " says that the job has " + request.size() + " ranks, and rank 0 has "
                            + job.sizeSource() + ": give all the same number");
        }
        if (members.putIfAbsent(request.rank(), client) != null) {
            throw fail(
                    Kind.USAGE,
                    0,
                    "two processes say that they are rank " + request.rank()
                            + ": give each its own rank, and each job its own BRAID_JOB_SECRET");
        }
        client.request = request;
        // Only this rank knows who is missing, so it gives up when the first client would.
        Deadline theirs = Deadline.after(Duration.ofMillis(request.remainingMs()));
        if (theirs.remainingNs() < deadline.remainingNs()) {
            deadline = theirs;
        }
    }

    private void drop(Client client) {
        clients.remove(client);
        client.link.close();
    }

    /** The address that other hosts dialled, or if that is a proxy's, the one on the route back. */
    private InetAddress reachedBy() {
        for (Client member : members.values()) {
            JoinRequest request = Objects.requireNonNull(member.request);
            try {
                if (!request.own().isLoopbackAddress()) {
                    return InterfaceSelector.withAddress(request.dialled()) != null
                            ? request.dialled()
                            : SourceAddress.toward(request.own());
                }
            } catch (IOException noRoute) {
                // Another rank may tell.
            }
        }
        return InetAddress.getLoopbackAddress();
    }

    /** Waits until they have it, as this rank may close next. Nothing is read: a client that has it may leave. */
    private void broadcast(RendezvousMessage message, Collection<Client> to, Duration limit) {
        ByteBuffer encoded = message.encode();
        to.forEach(client -> client.link.send(encoded));
        Deadline end = Deadline.after(limit);
        for (Client client : to) {
            while (!client.link.isFlushed() && !end.passed()) {
                Threads.checkNotInterrupted();
                client.link.signalOnSent(wakeup);
                wakeup.await(end);
            }
        }
    }

    private BraidException fail(Kind kind, int rank, String text) {
        RendezvousMessage message = RendezvousMessage.of(kind, rank, text);
        broadcast(message, clients, FOR_A_FAILURE);
        return message.toException();
    }
}
