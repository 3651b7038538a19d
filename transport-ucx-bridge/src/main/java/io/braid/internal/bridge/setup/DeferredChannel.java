package io.braid.internal.bridge.setup;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.bridge.link.RequestQueue;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.WaitList;
import io.braid.internal.util.Wakeup;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An end of a link that has no backend yet, or never got one. It keeps the caller's requests until one is chosen. */
final class DeferredChannel implements Channel {
    private record Range(long address, long sizeBytes) {}

    private final Channel tcp;
    private final Wakeup handshake;
    private final RequestQueue early = new RequestQueue();
    private final List<Range> registered = new ArrayList<>(0);
    private volatile @Nullable Channel chosen;
    private volatile @Nullable BraidException failure;
    private final WaitList waiters = new WaitList();
    private @Nullable Object owner;
    private @Nullable String label;
    private LinkRole role = LinkRole.DATA;
    private boolean pollingPromised;

    /** @param handshake signalled if the caller ends the link first */
    DeferredChannel(Channel tcp, Wakeup handshake) {
        this.tcp = tcp;
        this.handshake = handshake;
    }

    /** Hands all that the caller has done so far to {@code target}; false if the caller has closed the link. */
    synchronized boolean resolve(Channel target) {
        if (failure != null) {
            return false;
        }
        if (owner != null) {
            target.keepReachable(owner);
        }
        if (label != null) {
            target.labelPeer(label, role);
        }
        if (pollingPromised) {
            target.promisePolling();
        }
        try {
            registered.forEach(range -> target.register(range.address(), range.sizeBytes()));
            for (long number = 0; number < early.end(); number++) {
                target.post(early.address(number), early.sizeBytes(number));
            }
        } catch (BraidException e) {
            target.close();
            fail(e);
            return false;
        }
        chosen = target;
        waiters.signalAll();
        return true;
    }

    synchronized void fail(BraidException cause) {
        if (failure == null && chosen == null) {
            failure = cause;
            waiters.signalAll();
            handshake.signal();
        }
    }

    boolean hasFailed() {
        return failure != null;
    }

    /** The chosen channel, or null while there is none; throws if there will never be one. */
    private @Nullable Channel current() {
        BraidException failed = failure;
        if (failed != null) {
            throw failed;
        }
        return chosen;
    }

    /** Runs {@code before} if no backend is chosen yet, and else {@code after}. For calls that are not per message. */
    private void either(Runnable before, Consumer<Channel> after) {
        Channel target;
        synchronized (this) {
            target = chosen;
            if (target == null) {
                before.run();
                return;
            }
        }
        after.accept(target);
    }

    @Override
    public boolean isConnected() {
        return current() != null;
    }

    @Override
    public void post(long address, long sizeBytes) {
        Channel target = chosen;
        if (target == null) {
            synchronized (this) {
                target = current();
                if (target == null) {
                    early.add(address, sizeBytes);
                    return;
                }
            }
        }
        target.post(address, sizeBytes);
    }

    @Override
    public long poll() {
        Channel target = current();
        return target == null ? PENDING : target.poll();
    }

    @Override
    public void promisePolling() {
        either(() -> pollingPromised = true, Channel::promisePolling);
    }

    @Override
    public void signalOnProgress(Wakeup waiter) {
        either(
                () -> {
                    waiters.add(waiter);
                    if (failure != null) {
                        waiter.signal();
                    }
                },
                target -> target.signalOnProgress(waiter));
    }

    @Override
    public void register(long address, long sizeBytes) {
        either(() -> registered.add(new Range(address, sizeBytes)), target -> target.register(address, sizeBytes));
    }

    @Override
    public void deregister(long address, long sizeBytes) {
        either(
                () -> {
                    registered.remove(new Range(address, sizeBytes));
                    if (early.touches(0, address, sizeBytes)) {
                        fail(new UsageException("memory of the link to " + peer()
                                + " was deregistered while a request in it was open: let requests complete first"));
                    }
                },
                target -> target.deregister(address, sizeBytes));
    }

    @Override
    public void keepReachable(Object buffers) {
        either(() -> owner = buffers, target -> target.keepReachable(buffers));
    }

    @Override
    public void labelPeer(String text, LinkRole linkRole) {
        either(
                () -> {
                    label = text;
                    role = linkRole;
                },
                target -> target.labelPeer(text, linkRole));
    }

    @Override
    public synchronized String peer() {
        Channel target = chosen;
        return target != null ? target.peer() : label == null ? tcp.peer() : role.annotate(label) + " at " + tcp.peer();
    }

    @Override
    public void close() {
        either(() -> fail(new BraidException("the link to " + peer() + " is closed")), Channel::close);
    }
}
