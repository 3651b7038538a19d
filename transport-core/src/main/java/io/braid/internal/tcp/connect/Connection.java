package io.braid.internal.tcp.connect;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.LocalPortBudget;
import io.braid.internal.tcp.io.TlsIo;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.wire.Greeting;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A socket whose greetings are done. */
public record Connection(PeerSocket peer, Route route, Reserved reserved) {
    /** What it holds of the {@link DescriptorBudget} and the {@link LocalPortBudget}. */
    public enum Reserved {
        NOTHING,
        DESCRIPTOR,
        DESCRIPTOR_AND_PORT
    }

    public TcpSocket socket() {
        return peer.socket;
    }

    /** Null unless TLS is set. */
    public @Nullable TlsIo tls() {
        return peer.tls();
    }

    /** Answers the peer's hello. If that fails, the stream finds its socket broken at once, as any other would. */
    public void sendWelcome(Greeting.Reply welcome) {
        try {
            peer.sendGreeting(welcome.encode());
        } catch (IOException e) {
            Log.debug("a stream broke during its greeting: " + Exceptions.reason(e));
        }
    }

    public void close(boolean reset) {
        peer.close(reset);
        if (reserved != Reserved.NOTHING) {
            DescriptorBudget.release(1);
        }
        if (reserved == Reserved.DESCRIPTOR_AND_PORT) {
            LocalPortBudget.release();
        }
    }
}
