package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.collective.RankLostException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.dial.ServerDialer;
import io.braid.internal.os.SourceAddress;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.spi.FixedAddressEngine.WrongServerException;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The rendezvous as any rank but 0 sees it. It keeps dialling until rank 0 is there. */
final class RendezvousClient implements Rendezvous.Participant {
    /** How much longer than its own limit a client waits, so that it hears from rank 0 who is missing. */
    private static final Duration GRACE = Duration.ofSeconds(3);

    /** Another job's rendezvous is nearly always a mistake, but rank 0 gets this long to turn up on a spare port. */
    private static final Duration AFTER_REFUSAL = Duration.ofSeconds(5);

    private final Job job;
    private final RendezvousAddress address;
    private final Duration timeout;
    private final FixedAddressEngine engine;
    private final Wakeup wakeup = new Wakeup();
    private HostPort endpoint;
    private @Nullable MessageLink link;

    RendezvousClient(Job job, RendezvousAddress address, Duration timeout, FixedAddressEngine engine) {
        this.job = job;
        this.address = address;
        this.timeout = timeout;
        this.engine = engine;
        this.endpoint = address.first();
    }

    @Override
    public InetAddress awaitRanks() {
        Deadline deadline = Deadline.after(timeout);
        Deadline withGrace = Deadline.after(timeout.plus(GRACE));
        InetAddress dialled = connect(deadline);
        InetAddress own;
        try {
            own = SourceAddress.toward(dialled);
        } catch (IOException e) {
            throw new BraidException("rank " + job.rank() + " lost its route to the rendezvous " + endpoint, e);
        }
        long remainingMs = Math.max(0, TimeUnit.NANOSECONDS.toMillis(deadline.remainingNs()));
        List<String> rankZero =
                exchange(new JoinRequest(job.rank(), job.size(), remainingMs, dialled, own).toMessage(), withGrace);
        // By loopback means from rank 0's own host, where the address that others reach it by serves this rank too.
        return own.isLoopbackAddress() ? JoinRequest.parseAddress(rankZero.get(0)) : own;
    }

    @Override
    public List<String> allGather(String text) {
        return exchange(
                RendezvousMessage.of(RendezvousMessage.Kind.TEXT, job.rank(), text),
                Deadline.after(timeout.plus(GRACE)));
    }

    /** Sets {@link #link}, and returns the address that led to rank 0. */
    private InetAddress connect(Deadline deadline) {
        List<ServerDialer> ports = new ArrayList<>(List.of(dial(0)));
        ServerDialer first = ports.get(0);
        Deadline giveUp = null;
        try {
            while (true) {
                first.signalOnProgress(wakeup);
                while (first.problem() != null && ports.size() < address.portCount()) {
                    ports.add(dial(ports.size()));
                }
                UsageException refusal = null;
                for (int index = 0; index < ports.size(); index++) {
                    ServerDialer port = ports.get(index);
                    port.signalOnProgress(wakeup);
                    LinkPair pair = port.poll();
                    if (pair != null) {
                        endpoint = address.at(index);
                        link = new MessageLink(pair, job.size());
                        return port.reached();
                    }
                    refusal = refusal != null ? refusal : refusal(port.wrongServer(), address.at(index));
                }
                Threads.checkNotInterrupted();
                if (refusal == null) {
                    giveUp = null;
                } else if (giveUp == null) {
                    giveUp = deadline.atMost(address.hasSpares() ? AFTER_REFUSAL : Duration.ZERO);
                }
                Deadline end = giveUp == null ? deadline : giveUp;
                if (end.passed()) {
                    throw refusal != null ? refusal : notOpened(first.problem(), deadline);
                }
                wakeup.await(end);
            }
        } finally {
            ports.forEach(ServerDialer::close);
        }
    }

    private ServerDialer dial(int index) {
        return ServerDialer.startPersistent(engine, List.of(address.at(index)), address.secretAt(index));
    }

    /** Null unless what has the port is a reason to give up. Spare ports are there to avoid other programs. */
    private @Nullable UsageException refusal(@Nullable WrongServerException wrong, HostPort port) {
        if (wrong == null || (wrong.kind() == WrongServerException.Kind.OTHER_PROGRAM && address.hasSpares())) {
            return null;
        }
        String where = "the rendezvous " + port;
        return new UsageException("rank " + job.rank()
                + switch (wrong.kind()) {
                    case OTHER_SECRET ->
                        " was refused at " + where + ", which has another job secret: give all ranks the same"
                                + " BRAID_JOB_SECRET, and each job its own BRAID_RENDEZVOUS";
                    case OTHER_RELEASE, OTHER_TLS -> " cannot use " + where + ", as " + wrong.getMessage();
                    case OTHER_PROGRAM ->
                        " cannot use " + where + ", as it is not a Braid rendezvous: set BRAID_RENDEZVOUS to a"
                                + " port that only this job uses";
                });
    }

    private WaitTimeoutException notOpened(@Nullable String problem, Deadline deadline) {
        return new WaitTimeoutException("rank 0 did not open the rendezvous " + endpoint + " within " + deadline + " ("
                + Objects.requireNonNullElse(problem, "no answer") + "): check that it runs there and that rank "
                + job.rank() + " can reach that port, or raise BRAID_JOIN_TIMEOUT");
    }

    private List<String> exchange(RendezvousMessage request, Deadline deadline) {
        MessageLink rankZero = Objects.requireNonNull(link);
        rankZero.send(request.encode());
        RendezvousMessage answer;
        while ((answer = receive(rankZero)) == null) {
            Threads.checkNotInterrupted();
            if (deadline.passed()) {
                throw new WaitTimeoutException("rank 0 fell silent at the rendezvous " + endpoint + " for " + deadline
                        + ": see that rank's log, or raise BRAID_JOIN_TIMEOUT");
            }
            rankZero.signalOnMessage(wakeup);
            wakeup.await(deadline);
        }
        if (answer.kind() != RendezvousMessage.Kind.TEXT) {
            throw answer.toException();
        }
        return answer.texts();
    }

    private @Nullable RendezvousMessage receive(MessageLink rankZero) {
        try {
            return rankZero.receive();
        } catch (BraidException e) {
            throw new RankLostException(
                    0,
                    "rank 0 was lost at the rendezvous " + endpoint + ": " + Exceptions.firstSentence(e)
                            + ". Read the log of rank 0");
        }
    }
}
