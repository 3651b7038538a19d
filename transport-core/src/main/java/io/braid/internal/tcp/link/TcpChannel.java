package io.braid.internal.tcp.link;

import io.braid.BraidException;
import io.braid.internal.protocol.LinkEnd;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.util.SpareTime;
import io.braid.internal.util.Wakeup;
import io.braid.internal.wire.Greeting;

/** The caller's side of a {@link TcpLink}: posting, polling, sleeping and closing. */
final class TcpChannel implements NegotiatingEngine.Offered {
    private final TcpLink<?> link;
    private final LinkEnd<?> end;
    private final boolean callerTransfers;
    private volatile byte[] answer = Greeting.NO_ATTACHMENT;
    private volatile boolean pollingPromised;

    /** @param callerTransfers whether a poll reads and writes the sockets, or only collects results */
    TcpChannel(TcpLink<?> link, boolean callerTransfers) {
        this.link = link;
        this.end = link.end;
        this.callerTransfers = callerTransfers;
    }

    /** Comes before the link is admitted. */
    void setAnswer(byte[] bytes) {
        answer = bytes;
    }

    @Override
    public byte[] answer() {
        return answer.clone();
    }

    @Override
    public boolean isConnected() {
        if (end.isAdmitted()) {
            return true;
        }
        end.checkNotEnded();
        return false;
    }

    @Override
    public void promisePolling() {
        pollingPromised = callerTransfers;
    }

    @Override
    public void post(long address, long sizeBytes) {
        post(address, sizeBytes, false);
    }

    @Override
    public void postWatched(long address, long sizeBytes) {
        post(address, sizeBytes, true);
    }

    private void post(long address, long sizeBytes, boolean watched) {
        long nowNs = System.nanoTime();
        link.lock.lock();
        try {
            if (watched) {
                end.postWatched(address, sizeBytes, nowNs);
            } else {
                end.post(address, sizeBytes, nowNs);
            }
        } finally {
            link.lock.unlock();
        }
        if (pollingPromised) {
            link.caller.onCall(nowNs, true);
        }
        link.runDeferred();
        if (callerTransfers && end.needsInput()) {
            link.pollStreams(nowNs, false);
            link.runDeferred();
        }
    }

    @Override
    public long takeFinished() {
        return end.take();
    }

    @Override
    public long poll() {
        if (!callerTransfers) {
            return end.take();
        }
        long nowNs = System.nanoTime();
        link.caller.onCall(nowNs, pollingPromised);
        if (link.timesCaller()) {
            SpareTime.current().onTurn(nowNs);
        }
        if (nowNs - end.dueNs() >= 0) {
            link.pollStreams(nowNs, true);
            link.tickIfDue();
        } else if (!end.hasResult()) {
            link.pollStreams(nowNs, false);
            link.runDeferred();
        }
        long sizeBytes = end.take();
        if (pollingPromised && !end.hasOpenRequests()) {
            // Completed sends may still have to be written, and no poll is coming for that.
            link.caller.onCall(nowNs, false);
        }
        return sizeBytes;
    }

    @Override
    public void signalOnProgress(Wakeup wakeup) {
        link.beforeSleep(wakeup);
        link.update(LinkEnd::releaseGrant);
        if (end.hasResult()) {
            wakeup.signal();
        }
    }

    @Override
    public void deregister(long address, long sizeBytes) {
        link.update(locked -> {
            if (locked.borrows(address, sizeBytes)) {
                locked.fail(new BraidException("the link with " + locked.peer()
                        + " was ended because memory was deregistered while a request still used it"));
            }
        });
        if (end.isClosing() || end.isEnded()) {
            link.awaitHandedBack();
        }
    }

    @Override
    public void keepReachable(Object owner) {
        link.keepReachable(owner);
    }

    @Override
    public void labelPeer(String label, LinkRole role) {
        link.label.setName(label, role);
    }

    @Override
    public String peer() {
        return end.peer();
    }

    @Override
    public void close() {
        link.close();
    }
}
