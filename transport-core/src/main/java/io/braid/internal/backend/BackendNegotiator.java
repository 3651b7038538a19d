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
public final class BackendNegotiator implements NegotiatingEngine.Responder {
    private final Kind setting;

    /** Why this end has no backend; null if it has one. */
    private final @Nullable String declineReason;

    private final IdentityHashMap<Channel, Offer> accepted = new IdentityHashMap<>(2);
    private final WaitList waiters = new WaitList();
    private @Nullable BraidException refusal;

    private BackendNegotiator(Kind setting, @Nullable String declineReason) {
        this.setting = setting;
        this.declineReason = declineReason;
    }

    /** For an end whose backend runs. */
    public static BackendNegotiator accepting(Kind setting) {
        return new BackendNegotiator(setting, null);
    }

    /** For an end that has only TCP. It keeps nothing, so all listeners can share it. */
    static BackendNegotiator declining(Kind setting, String reason) {
        return new BackendNegotiator(setting, reason);
    }

    @Override
    public synchronized byte[] answer(byte[] bytes, Channel link) {
        Offer offer = Offer.decode(bytes);
        checkAgreement(offer.kind(), link);
        if (offer.kind() == Kind.TCP) {
            return new byte[0];
        }
        if (declineReason != null) {
            return Offer.declined(declineReason);
        }
        accepted.put(link, offer);
        return Offer.accepted();
    }

    /** The offer that was accepted for {@code link}, or null if the link stays on TCP. */
    public synchronized @Nullable Offer takeAccepted(Channel link) {
        return accepted.remove(link);
    }

    /** Keeps a failure for the listener's caller, who would otherwise wait for a peer that will not come. */
    public synchronized void refuse(BraidException failure) {
        refusal = failure;
        waiters.signalAll();
    }

    /** Throws the latest refusal, once. */
    public synchronized void throwRefusal() {
        BraidException failure = refusal;
        refusal = null;
        if (failure != null) {
            throw failure;
        }
    }

    public synchronized void signalOnRefusal(Wakeup wakeup) {
        if (refusal == null) {
            waiters.add(wakeup);
        } else {
            wakeup.signal();
        }
    }

    /** A backend that was asked for by name is never given up silently, so only auto and tcp mix. */
    private void checkAgreement(Kind offered, Channel link) {
        if (offered != setting && (isNamed(offered) || isNamed(setting))) {
            throw new UsageException("the ends of a link disagree on BRAID_BACKEND: the connecting end (" + link.peer()
                    + ") has " + (offered == Kind.TCP ? "tcp or auto" : offered.label())
                    + ", and the listening end has " + setting.label() + ": set the same value on every rank");
        }
    }

    private static boolean isNamed(Kind kind) {
        return kind == Kind.UCX || kind == Kind.AERON;
    }
}
