package io.braid.internal.tcp.io;

import io.braid.internal.util.Log;
import java.lang.System.Logger.Level;
import java.util.concurrent.atomic.AtomicBoolean;

/** How the streams of one route avoid the send copy, until one of them finds that it does not work. Thread-safe. */
final class SendMethod {
    private final boolean splices;
    private final SendCounters counters;
    private final AtomicBoolean givenUp = new AtomicBoolean();

    SendMethod(boolean splices, SendCounters counters) {
        this.splices = splices;
        this.counters = counters;
    }

    /** Otherwise it is MSG_ZEROCOPY. */
    boolean splices() {
        return splices;
    }

    boolean isGivenUp() {
        return givenUp.get();
    }

    void giveUp(String reason) {
        if (!givenUp.getAndSet(true)) {
            counters.fallbacks.incrementAndGet();
            String name = splices ? "splice" : "MSG_ZEROCOPY";
            Log.once(Level.INFO, "a route gives up " + name + " (" + reason + ") for copying");
        }
    }
}
