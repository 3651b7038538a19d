package io.braid.shaded;

import io.braid.Link;
import io.braid.Listener;
import io.braid.Request;
import io.braid.Transport;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Random;

/** Passes one bulk message over a link within this process. */
final class Echo {
    private static final int MESSAGE_BYTES = 8 << 20;
    private static final Duration LIMIT = Duration.ofMinutes(1);

    private Echo() {}

    public static void main(String[] args) {
        byte[] bytes = new byte[MESSAGE_BYTES];
        new Random(1).nextBytes(bytes);
        ByteBuffer sent = ByteBuffer.allocateDirect(MESSAGE_BYTES).put(bytes).flip();
        ByteBuffer received = ByteBuffer.allocateDirect(MESSAGE_BYTES);
        try (Transport transport = Transport.open();
                Listener listener = transport.listen();
                Link out = transport.connect(listener.address());
                Link in = listener.accept(LIMIT)) {
            Request send = out.send(sent);
            in.receive(received).await(LIMIT);
            send.await(LIMIT);
        }
        System.out.println("exact: " + received.clear().equals(ByteBuffer.wrap(bytes)));
    }
}
