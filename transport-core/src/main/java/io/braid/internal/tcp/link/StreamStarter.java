package io.braid.internal.tcp.link;

import io.braid.internal.protocol.Sender;
import io.braid.internal.protocol.Stream;
import io.braid.internal.tcp.connect.Connection;
import io.braid.internal.tcp.io.StreamIo;
import io.braid.internal.tcp.io.TlsIo;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.EventLoopPool;
import io.braid.internal.tcp.socket.LoopAssignment;
import io.braid.internal.tcp.socket.SocketOptions;
import io.braid.internal.tcp.socket.TcpSocket;
import org.jspecify.annotations.Nullable;

/** Makes a stream of a connection, and chooses the thread that serves it. For the main loop's thread only. */
public final class StreamStarter {
    /** The steps that differ between the two sides of a link. */
    interface Steps<S> {
        /** Under the link's lock: asks the protocol for the stream, which it may decline. */
        @Nullable
        S admit(long nowNs);

        /** Under the link's lock. */
        StreamIo newIo(S stream);

        /** Comes once the protocol knows the stream or has declined it, and before any frame is written. */
        default void beforeFirstFrame() {}
    }

    private final EventLoop mainLoop;
    private final EventLoopPool workers;
    private final SocketOptions socketOptions;
    private final boolean callerTransfers;

    public StreamStarter(
            EventLoop mainLoop, EventLoopPool workers, SocketOptions socketOptions, boolean callerTransfers) {
        this.mainLoop = mainLoop;
        this.workers = workers;
        this.socketOptions = socketOptions;
        this.callerTransfers = callerTransfers;
    }

    /** Returns whether the connection became a stream. */
    <S extends Stream> boolean start(TcpLink<S> link, Connection connection, boolean primary, Steps<S> steps) {
        TcpSocket socket = connection.socket();
        LoopAssignment assignment =
                new LoopAssignment(socket, link.end instanceof Sender, primary && link.lendsPrimary, mainLoop, workers);
        TcpStream<S> added = null;
        try {
            int localPort = socket.localPort();
            TlsIo tls = connection.tls();
            if (tls != null) {
                link.cipher = tls.cipher();
            }
            if (!primary || !callerTransfers) {
                assignment.offload();
            }
            added = link.addStream(() -> {
                S stream = steps.admit(System.nanoTime());
                return stream == null
                        ? null
                        : new TcpStream<>(link, stream, connection, steps.newIo(stream), localPort, assignment);
            });
            steps.beforeFirstFrame();
            socketOptions.beforeData(socket);
        } catch (RuntimeException | Error e) {
            link.failInternally(e);
        }
        if (added != null) {
            added.start();
        } else {
            assignment.release();
        }
        link.runDeferred();
        return added != null;
    }
}
