package io.braid.internal.backend;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.util.IdentityHashMap;
import org.jspecify.annotations.Nullable;

/** Answers the offers made to one listener, and keeps what the listener has to know of them. Thread-safe. */
final class OfferDesk implements NegotiatingEngine.Responder {
    private final Kind kind;
    private final String whyTcp;
    private final boolean hasBackend;
    private final IdentityHashMap<Channel, Offer> accepted = new IdentityHashMap<>(2);
    private @Nullable BraidException refusal;
    final WaitList waiters = new WaitList();

    OfferDesk(Kind kind, String whyTcp, boolean hasBackend) {
        this.kind = kind;
        this.whyTcp = whyTcp;
        this.hasBackend = hasBackend;
    }

    @Override
    public synchronized byte[] answer(byte[] bytes, Channel link) {
        Offer offer;
        try {
            offer = Offer.decode(bytes);
            checkAgreement(offer.kind(), link);
        } catch (BraidException e) {
            refuse(e);
            throw e;
        }
        if (offer.kind() == Kind.TCP) {
            return new byte[0];
        }
        if (!hasBackend) {
            return Offer.declined(whyTcp);
        }
        accepted.put(link, offer);
        return Offer.accepted();
    }

    /** The offer that was accepted for {@code link}, or null if the link stays on TCP. */
    synchronized @Nullable Offer take(Channel link) {
        return accepted.remove(link);
    }

    /** Keeps a failure for the listener's caller, who would otherwise wait for a peer that will not come. */
    synchronized void refuse(BraidException failure) {
        refusal = failure;
        waiters.signalAll();
    }

    /** Throws the latest refusal, once. */
    synchronized void throwRefusal() {
        BraidException failure = refusal;
        refusal = null;
        if (failure != null) {
            throw failure;
        }
    }

    synchronized void signalOnRefusal(Wakeup thread) {
        if (refusal == null) {
            waiters.add(thread);
        } else {
            thread.signal();
        }
    }

    /** A backend that was asked for by name is never given up silently, so only auto and tcp mix. */
    private void checkAgreement(Kind offered, Channel link) {
        if (offered != kind && (isNamed(offered) || isNamed(kind))) {
            throw new UsageException("the ends of a link disagree on BRAID_BACKEND: the connecting end (" + link.peer()
                    + ") has " + (offered == Kind.TCP ? "tcp or auto" : offered.label())
                    + ", and the listening end has " + kind.label() + ": set the same value on every rank");
        }
    }

    private static boolean isNamed(Kind kind) {
        return kind == Kind.UCX || kind == Kind.AERON;
    }
}
