package io.braid.internal.tcp.socket;

import java.io.IOException;

/** Waits for sockets on behalf of one event loop, and hands the ready ones to {@link EventLoop#schedule}. */
public interface Poller {
    /** For the loop's thread only. A new registration has no interest. */
    Registration register(TcpSocket socket, EventLoop.Handler handler) throws IOException;

    /** Waits until the deadline at most, and not at all unless {@link EventLoop#maySleep}. */
    void poll(long deadlineNs);

    /** Ends a wait, from any thread. Cheap when the loop is awake. */
    void wakeUp();

    void close();

    /** For the loop's thread only. Errors count as readiness. */
    interface Registration {
        void interest(boolean read, boolean write);

        void cancel();
    }
}
