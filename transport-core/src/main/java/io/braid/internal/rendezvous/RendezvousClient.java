package io.braid.internal.rendezvous;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.collective.RankLostException;
import io.braid.internal.config.syntax.HostPort;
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
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The rendezvous as any rank but 0 sees it. It keeps dialling until rank 0 is there. */
final class RendezvousClient implements Rendezvous.Participant {
    /** How much longer than its own limit a client waits, so that it hears from rank 0 who is missing. */
    private static final Duration GRACE = Duration.ofSeconds(3);

    /** Another job's rendezvous is nearly always a mistake, but rank 0 gets this long to turn up on a spare port. */
    private static final Duration AFTER_REFUSAL = Duration.ofSeconds(5);

    private static final Duration REDIAL_STEP = Duration.ofMillis(50);
    private static final int ATTEMPTS_PER_STEP = 20;
    private static final int MAX_REDIAL_STEPS = 10;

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
        List<Port> ports =
                IntStream.range(0, address.portCount()).mapToObj(Port::new).toList();
        Port first = ports.get(0);
        try {
            while (true) {
                long waitNs = deadline.remainingNs();
                for (Port port : ports) {
                    if (port == first || first.failures > 0) {
                        LinkPair pair = port.poll();
                        if (pair != null) {
                            endpoint = address.at(port.index);
                            link = new MessageLink(pair, job.size());
                            return port.dialled;
                        }
                        waitNs = Math.min(waitNs, port.attempt == null ? port.redial.remainingNs() : waitNs);
                    }
                }
                Threads.checkNotInterrupted();
                for (Port port : ports) {
                    if (port.refusal != null && (port.giveUp.passed() || deadline.passed())) {
                        throw port.refusal;
                    }
                }
                if (deadline.passed()) {
                    throw new WaitTimeoutException("rank 0 did not open the rendezvous " + endpoint + " within "
                            + deadline + " (" + first.reason + "): check that it runs there and that rank " + job.rank()
                            + " can reach that port, or raise BRAID_JOIN_TIMEOUT");
                }
                wakeup.awaitNanos(waitNs);
            }
        } finally {
            ports.forEach(Port::endAttempt);
        }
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

    /** The attempts to find rank 0 on one of its possible ports. */
    private final class Port {
        final int index;
        FixedAddressEngine.@Nullable PairSource attempt;
        InetAddress dialled = InetAddress.getLoopbackAddress();
        int failures;
        String reason = "no answer";
        Deadline redial = Deadline.after(Duration.ZERO);

        /** Why the latest attempt showed that something else has the port, and when that ends the wait. */
        @Nullable
        UsageException refusal;

        Deadline giveUp = Deadline.NEVER;

        Port(int index) {
            this.index = index;
        }

        @Nullable
        LinkPair poll() {
            try {
                if (attempt == null && redial.passed()) {
                    // Each time anew, as a scheduler may publish rank 0's name only when that has started.
                    InetAddress[] addresses = InetAddress.getAllByName(endpoint.host());
                    dialled = addresses[failures % addresses.length];
                    attempt = engine.connectTo(
                            new InetSocketAddress(dialled, address.at(index).port()), address.secretAt(index));
                }
                if (attempt == null) {
                    return null;
                }
                attempt.signalOnProgress(wakeup);
                return attempt.poll();
            } catch (WrongServerException e) {
                onWrongServer(e);
                onFailure(e.getMessage());
            } catch (UnknownHostException e) {
                onFailure("unknown host " + e.getMessage());
            } catch (BraidException e) {
                refusal = null;
                onFailure(e.getMessage());
            }
            return null;
        }

        private void onWrongServer(WrongServerException wrong) {
            boolean otherProgram = wrong.kind() == WrongServerException.Kind.OTHER_PROGRAM;
            if (refusal != null || (otherProgram && address.hasSpares())) {
                return;
            }
            giveUp = Deadline.after(address.hasSpares() ? AFTER_REFUSAL : Duration.ZERO);
            String where = "the rendezvous " + address.at(index);
            refusal = new UsageException("rank " + job.rank()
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

        /** Slower and slower, as a thousand ranks may be dialling. */
        private void onFailure(@Nullable String why) {
            endAttempt();
            reason = String.valueOf(why);
            int steps = Math.min(1 + failures++ / ATTEMPTS_PER_STEP, MAX_REDIAL_STEPS);
            redial = Deadline.after(REDIAL_STEP.multipliedBy(steps));
        }

        void endAttempt() {
            if (attempt != null) {
                attempt.close();
                attempt = null;
            }
        }
    }
}
