package io.braid.internal.tcp.link;

import io.braid.internal.tcp.socket.EventLoop;

/** Runs a link's timer on the main loop, unless a polling caller does that; then it only checks on the caller. */
final class LinkTimer extends EventLoop.Handler {
    private static final long FAR_NS = 3_600_000_000_000L;
    private static final long RETRY_NS = 100_000_000;

    private final TcpLink<?> link;
    private final EventLoop mainLoop;
    private volatile long plannedNs = System.nanoTime() + FAR_NS;

    LinkTimer(TcpLink<?> link, EventLoop mainLoop) {
        this.link = link;
        this.mainLoop = mainLoop;
    }

    /** Makes sure that it runs no later than this. For any thread. */
    void runBy(long deadlineNs) {
        if (plannedNs - deadlineNs > 0) {
            runSoon();
        }
    }

    void runSoon() {
        mainLoop.schedule(this);
    }

    @Override
    protected void run() {
        long nowNs = System.nanoTime();
        try {
            runAt(nowNs);
        } catch (RuntimeException | Error e) {
            plan(nowNs + RETRY_NS);
            link.failInternally(e);
            link.runDeferred();
        }
    }

    private void runAt(long nowNs) {
        if (link.end.isReleased()) {
            mainLoop.cancelTimer(this);
        } else if (link.leaveToCaller()) {
            plan(link.caller.nextCheckNs(nowNs));
        } else {
            plannedNs = nowNs;
            link.tickIfDue();
            // Far off first: whoever moves the deadline after it was read below then schedules this again.
            plannedNs = nowNs + FAR_NS;
            plan(link.end.dueNs());
        }
    }

    private void plan(long dueNs) {
        plannedNs = dueNs;
        mainLoop.scheduleAt(this, dueNs);
    }
}
