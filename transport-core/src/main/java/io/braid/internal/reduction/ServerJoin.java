package io.braid.internal.reduction;

import io.braid.BraidException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.dial.ServerDialer;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.spi.FixedAddressEngine.WrongServerException;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Wakeup;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One rank's attempt to join its group at one server, which welcomes it once all ranks have come. */
final class ServerJoin {
    final HostPort server;

    private final ServerDialer dialer;
    private final PieceHeader.Join join;
    private @Nullable PieceLink link;
    private @Nullable String failure;
    private boolean reached;

    ServerJoin(FixedAddressEngine engine, HostPort server, List<String> secrets, PieceHeader.Join join) {
        this.server = server;
        this.join = join;
        this.dialer = ServerDialer.start(engine, server, secrets);
    }

    /** Whether it has succeeded or failed. */
    boolean advance(Deadline deadline) {
        if (failure == null && link == null) {
            dial();
        }
        if (failure == null && link != null && link.handshake() == 0) {
            link.poll();
            failure = link.handshake() == 0 ? link.endReason() : null;
        }
        if (failure == null && !isWelcomed() && deadline.passed()) {
            failure = link == null
                    ? Objects.requireNonNullElse(dialer.problem(), "no answer came") + ", for " + deadline
                    : "not all ranks reached it in " + deadline;
        }
        return failure != null || isWelcomed();
    }

    /** Fails it if the server was not there at the first try, and tells whether it has succeeded or failed. */
    boolean stopRetrying() {
        if (failure == null && link == null) {
            failure = dialer.problem();
        }
        return failure != null || isWelcomed();
    }

    /** Null once it has succeeded. */
    @Nullable
    String failure() {
        return failure;
    }

    /** If so, a failure may be another rank's. */
    boolean wasReached() {
        return reached;
    }

    void signalOnProgress(Wakeup wakeup) {
        if (failure == null && link == null) {
            dialer.signalOnProgress(wakeup);
        } else if (failure == null && link != null && !isWelcomed()) {
            link.signalOnProgress(wakeup);
        }
    }

    /** Hands over the link of an attempt that has succeeded. */
    PieceLink takeLink() {
        PieceLink taken = Objects.requireNonNull(link);
        link = null;
        return taken;
    }

    void close() {
        dialer.close();
        if (link != null) {
            takeLink().close();
        }
    }

    boolean isWelcomed() {
        return link != null && link.handshake() != 0;
    }

    private void dial() {
        try {
            LinkPair pair = dialer.poll();
            if (pair != null) {
                reached = true;
                link = new PieceLink(pair);
                link.label("reduction server " + server);
                link.sendJoin(join);
            }
        } catch (BraidException e) {
            failure = explain(e);
        }
    }

    static String explain(BraidException dialFailure) {
        return dialFailure instanceof WrongServerException wrong
                        && wrong.kind() == WrongServerException.Kind.OTHER_SECRET
                ? "it has another secret or is no reduction server: give both the same BRAID_JOB_SECRET"
                : String.valueOf(dialFailure.getMessage());
    }
}
