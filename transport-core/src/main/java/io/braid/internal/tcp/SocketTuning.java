package io.braid.internal.tcp;

import io.braid.internal.config.Config;
import io.braid.internal.config.Tuning;
import io.braid.internal.host.Log;
import java.io.IOException;
import java.lang.System.Logger.Level;

/** Applies the settings that are socket options. One that the system refuses is logged once. */
final class SocketTuning {
    private final int sendBufferBytes;
    private final int receiveBufferBytes;
    private final int notSentBytes;
    private final int busyPollUs;
    private final String congestion;

    SocketTuning(Config config) {
        sendBufferBytes = config.get(Tuning.SEND_BUFFER_BYTES).intValue();
        receiveBufferBytes = config.get(Tuning.RECEIVE_BUFFER_BYTES).intValue();
        notSentBytes = config.get(Tuning.NOT_SENT_BYTES).intValue();
        busyPollUs = (int) (config.get(Tuning.BUSY_POLL).toNanos() / 1000);
        congestion = config.get(Tuning.CONGESTION);
    }

    /** The receive buffer bounds the window scale, which is agreed on connecting; accepted sockets inherit it. */
    void beforeAccepting(Sock sock) {
        set(sock, Sock.Option.RECEIVE_BUFFER, receiveBufferBytes, Tuning.RECEIVE_BUFFER_BYTES.name());
    }

    void beforeConnecting(Sock sock, boolean sameHost) {
        beforeAccepting(sock);
        if (congestion.equals(Tuning.CONGESTION.defaultText())) {
            // Every user may choose reno.
            if (sameHost && !sock.setCongestionControl("cubic")) {
                sock.setCongestionControl("reno");
            }
        } else if (!sock.setCongestionControl(congestion)) {
            Log.once(
                    Level.WARNING,
                    "BRAID_CONGESTION=" + congestion + " has no effect: use one of those in"
                            + " net.ipv4.tcp_allowed_congestion_control, with BRAID_SOCKETS=epoll");
        }
    }

    /** After the greeting, which must fit the send buffer. */
    void beforeData(Sock sock) {
        try {
            sock.set(Sock.Option.NO_DELAY, 1);
        } catch (IOException e) {
            Log.debug("a new stream has already broken: " + Failures.reason(e));
        }
        set(sock, Sock.Option.SEND_BUFFER, sendBufferBytes, Tuning.SEND_BUFFER_BYTES.name());
        set(sock, Sock.Option.NOT_SENT_LIMIT, notSentBytes, Tuning.NOT_SENT_BYTES.name());
        set(sock, Sock.Option.BUSY_POLL_US, busyPollUs, Tuning.BUSY_POLL.name());
    }

    private static void set(Sock sock, Sock.Option option, int value, String setting) {
        try {
            if (value > 0) {
                sock.set(option, value);
            }
        } catch (IOException e) {
            Log.once(Level.WARNING, setting + " has no effect (" + Failures.reason(e) + "): unset it");
        }
    }
}
