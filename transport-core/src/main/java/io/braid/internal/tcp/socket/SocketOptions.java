package io.braid.internal.tcp.socket;

import io.braid.internal.config.Config;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import java.io.IOException;
import java.lang.System.Logger.Level;

/** Applies the settings that are socket options. One that the system refuses is logged once. */
public final class SocketOptions {
    private final int sendBufferBytes;
    private final int receiveBufferBytes;
    private final int notSentBytes;
    private final int busyPollUs;
    private final String congestion;

    public SocketOptions(Config config) {
        sendBufferBytes = config.get(TcpOptions.SEND_BUFFER_BYTES).intValue();
        receiveBufferBytes = config.get(TcpOptions.RECEIVE_BUFFER_BYTES).intValue();
        notSentBytes = config.get(TcpOptions.NOT_SENT_BYTES).intValue();
        busyPollUs = (int) (config.get(TcpOptions.BUSY_POLL).toNanos() / 1000);
        congestion = config.get(TcpOptions.CONGESTION);
    }

    /** The receive buffer bounds the window scale, which is agreed on connecting; accepted sockets inherit it. */
    public void beforeAccepting(TcpSocket socket) {
        set(socket, TcpSocket.Option.RECEIVE_BUFFER, receiveBufferBytes, TcpOptions.RECEIVE_BUFFER_BYTES.name());
    }

    public void beforeConnecting(TcpSocket socket, boolean sameHost) {
        beforeAccepting(socket);
        if (congestion.equals(TcpOptions.CONGESTION.defaultText())) {
            // Every user may choose reno.
            if (sameHost && !socket.setCongestionControl("cubic")) {
                socket.setCongestionControl("reno");
            }
        } else if (!socket.setCongestionControl(congestion)) {
            Log.once(
                    Level.WARNING,
                    "BRAID_CONGESTION=" + congestion + " has no effect: use one of those in"
                            + " net.ipv4.tcp_allowed_congestion_control, with BRAID_SOCKETS=epoll");
        }
    }

    /** After the greeting, which must fit the send buffer. */
    public void beforeData(TcpSocket socket) {
        try {
            socket.set(TcpSocket.Option.NO_DELAY, 1);
        } catch (IOException e) {
            Log.debug("a new stream has already broken: " + Exceptions.reason(e));
        }
        set(socket, TcpSocket.Option.SEND_BUFFER, sendBufferBytes, TcpOptions.SEND_BUFFER_BYTES.name());
        set(socket, TcpSocket.Option.NOT_SENT_LIMIT, notSentBytes, TcpOptions.NOT_SENT_BYTES.name());
        set(socket, TcpSocket.Option.BUSY_POLL_US, busyPollUs, TcpOptions.BUSY_POLL.name());
    }

    private static void set(TcpSocket socket, TcpSocket.Option option, int value, String setting) {
        try {
            if (value > 0) {
                socket.set(option, value);
            }
        } catch (IOException e) {
            Log.once(Level.WARNING, setting + " has no effect (" + Exceptions.reason(e) + "): unset it");
        }
    }
}
