package io.braid.internal.tcp.connect;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.LocalPortBudget;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.Greeting;
import java.io.IOException;
import org.agrona.concurrent.UnsafeBuffer;

/** A socket whose greetings are done. */
public record Connection(TcpSocket socket, Route route, Reserved reserved) {
    /** What it holds of the {@link DescriptorBudget} and the {@link LocalPortBudget}. */
    public enum Reserved {
        NOTHING,
        DESCRIPTOR,
        DESCRIPTOR_AND_PORT
    }

    /** A new socket's buffer holds any greeting, so one that does not fit means that the connection is broken. */
    static void sendGreeting(TcpSocket socket, byte[] greeting) throws IOException {
        UnsafeBuffer bytes = new UnsafeBuffer(Memory.allocate(greeting.length), greeting.length);
        try {
            bytes.putBytes(0, greeting);
            if (socket.write(bytes.addressOffset(), greeting.length) != greeting.length) {
                throw new IOException("the greeting did not fit the send buffer");
            }
        } finally {
            Memory.free(bytes.addressOffset());
        }
    }

    /** Answers the peer's hello. If that fails, the stream finds its socket broken at once, as any other would. */
    public void sendWelcome(Greeting.Reply welcome) {
        try {
            sendGreeting(socket, welcome.encode());
        } catch (IOException e) {
            Log.debug("a stream broke during its greeting: " + Exceptions.reason(e));
        }
    }

    public void close(boolean reset) {
        socket.close(reset);
        if (reserved != Reserved.NOTHING) {
            DescriptorBudget.release(1);
        }
        if (reserved == Reserved.DESCRIPTOR_AND_PORT) {
            LocalPortBudget.release();
        }
    }
}
