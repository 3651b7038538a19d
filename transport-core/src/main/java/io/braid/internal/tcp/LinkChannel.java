package io.braid.internal.tcp;

import io.braid.BraidException;
import io.braid.internal.protocol.LinkEnd;
import io.braid.internal.protocol.LinkIo;
import io.braid.internal.protocol.Stream;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.Log;
import io.braid.internal.util.OutOfLine;
import io.braid.internal.util.Wakeup;
import io.braid.internal.wire.Secret;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** The caller's side of a link end: posting, polling, parking and closing. */
abstract class LinkChannel<S extends Stream> extends TcpLink<S> implements Channel {
    private final OutOfLine posting = this::postNow;
    private final OutOfLine polling = (first, second) -> pollNow();
    private String label = "";
    private String place = "";

    @SuppressWarnings("UnusedVariable")
    private @Nullable Object owner;

    LinkChannel(TcpEngine engine, long id, BiFunction<LinkIo, Long, LinkEnd<S>> protocol, Secret secret) {
        super(engine, id, protocol, secret);
    }

    /** Whether the streams should be read although the caller has no reason to wait. */
    boolean needsInput() {
        return false;
    }

    @Override
    public final void post(long address, long sizeBytes) {
        OutOfLine.call(posting, address, sizeBytes);
    }

    private long postNow(long address, long sizeBytes) {
        long nowNs = System.nanoTime();
        lock.lock();
        try {
            end.post(address, sizeBytes, nowNs);
        } finally {
            lock.unlock();
        }
        runDeferred();
        if (callerHelps && needsInput()) {
            pumpOwn(nowNs, false);
            runDeferred();
        }
        return 0;
    }

    @Override
    public final long poll() {
        return OutOfLine.call(polling, 0, 0);
    }

    private long pollNow() {
        if (!callerHelps) {
            return end.take();
        }
        long nowNs = System.nanoTime();
        attendance.onPoll(nowNs);
        if (nowNs - end.dueNs() >= 0) {
            pumpOwn(nowNs, true);
            tick();
        } else if (!end.hasResult()) {
            pumpOwn(nowNs, false);
            runDeferred();
        }
        return end.take();
    }

    @Override
    public final void signalOnProgress(Wakeup thread) {
        waiters.add(thread);
        attendance.onLeave();
        locked(LinkEnd::releaseGrant);
        if (end.hasResult() || hasUnseenAdmission()) {
            wake();
        }
    }

    /** Whether the link was admitted and no waiter has been woken since. */
    boolean hasUnseenAdmission() {
        return false;
    }

    @Override
    public final void deregister(long address, long sizeBytes) {
        locked(end -> {
            if (end.borrows(address, sizeBytes)) {
                end.fail(new BraidException("the link with " + end.peer()
                        + " was ended because memory was deregistered while a request still used it"));
            }
        });
        if (end.isEnded()) {
            awaitQuiet();
        }
    }

    @Override
    public final void close() {
        Linger.await(this);
        closeNow();
    }

    @Override
    public final void keepReachable(Object lender) {
        owner = lender;
    }

    @Override
    public final synchronized void labelPeer(String text, LinkRole linkRole) {
        role = linkRole;
        label = Log.printable(linkRole.annotate(text));
        describePeer();
    }

    private void describePeer() {
        end.describePeer(label.isEmpty() ? place : label + " at " + place);
    }

    final synchronized void placePeer(String host, Route route) {
        place = host.isEmpty() ? route.toString() : Log.printable(host) + " (" + route + ")";
        describePeer();
    }
}
