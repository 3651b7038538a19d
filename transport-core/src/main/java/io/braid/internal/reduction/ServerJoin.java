package io.braid.internal.reduction;

import io.braid.BraidException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.spi.FixedAddressEngine.PairSource;
import io.braid.internal.spi.FixedAddressEngine.WrongServerException;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Wakeup;
import java.net.InetSocketAddress;
import java.util.Iterator;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One rank's attempt to join its group at one server, which welcomes it once all ranks have come. */
final class ServerJoin {
    final HostPort server;

    private final FixedAddressEngine engine;
    private final Iterator<String> secrets;
    private final PieceHeader.Join join;
    private final InetSocketAddress address;
    private @Nullable PairSource source;
    private @Nullable PieceLink link;
    private @Nullable String failure;
    private boolean reached;

    /** Waits for the resolver, if the server has a name. */
    ServerJoin(FixedAddressEngine engine, HostPort server, ReductionSettings settings, PieceHeader.Join join) {
        this.engine = engine;
        this.server = server;
        this.secrets = settings.secrets.iterator();
        this.join = join;
        this.address = new InetSocketAddress(server.host(), server.port());
        if (address.isUnresolved()) {
            failure = "its name does not resolve";
        }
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
            failure = link == null ? "no answer came in " + deadline : "not all ranks reached it in " + deadline;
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
        if (failure == null && link == null && source != null) {
            source.signalOnProgress(wakeup);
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
        closeSource();
        if (link != null) {
            takeLink().close();
        }
    }

    private boolean isWelcomed() {
        return link != null && link.handshake() != 0;
    }

    private void dial() {
        try {
            if (source == null) {
                source = engine.connectTo(address, secrets.next());
            }
            LinkPair pair = source.poll();
            if (pair != null) {
                closeSource();
                reached = true;
                link = new PieceLink(pair);
                link.label("reduction server " + server);
                link.sendJoin(join);
            }
        } catch (BraidException e) {
            closeSource();
            if (!(e instanceof WrongServerException wrong && wrong.kind() == WrongServerException.Kind.OTHER_SECRET)) {
                failure = String.valueOf(e.getMessage());
            } else if (secrets.hasNext()) {
                dial();
            } else {
                failure = "it has another secret or is no reduction server: give both the same BRAID_JOB_SECRET";
            }
        }
    }

    private void closeSource() {
        if (source != null) {
            source.close();
            source = null;
        }
    }
}
