package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.Address;
import io.braid.Link;
import io.braid.Request;
import io.braid.Transport;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.testing.Await;
import io.braid.testing.Program;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A program sends from its own shutdown hook, after Braid's has ended, and while the network stalls. */
class ExitHookTest {
    private static final int SIZE_BYTES = 1000;

    @ParameterizedTest
    @ValueSource(strings = {"await", "close", "open in the hook"})
    void shouldDeliverTheSendsThatAHookHasCompleted(String mode) throws Exception {
        try (Engine engine = TcpFixture.engine("");
                Acceptor acceptor = engine.listen(0);
                Relay relay = new Relay(acceptor.address())) {
            relay.towardListener = bytes -> {
                // Only the messages are this large. They are held for longer than a close waits.
                if (bytes.length >= SIZE_BYTES) {
                    LockSupport.parkNanos(Duration.ofMillis(900).toNanos());
                }
                return bytes;
            };
            String address = Address.fromBytes(relay.address()).toText();
            String classPath = System.getProperty("java.class.path");

            Program.run(0, Map.of(), Program.JAVA, "-cp", classPath, Sender.class.getName(), address, mode);

            assertThat(TcpFixture.report(engine).totals.bytesReceived)
                    .as("what had arrived when the sender ended")
                    .isEqualTo(SIZE_BYTES);
        }
    }

    static final class Sender {
        public static void main(String[] arguments) {
            Address address = Address.fromText(arguments[0]);
            String mode = arguments[1];
            Link early = mode.equals("open in the hook") ? null : connect(address);
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                Link link = early != null ? early : connect(address);
                LockSupport.parkNanos(Duration.ofMillis(200).toNanos());
                Request send = link.send(ByteBuffer.allocateDirect(SIZE_BYTES));
                if (mode.equals("close")) {
                    link.close();
                } else {
                    send.await();
                }
            }));
        }

        private static Link connect(Address address) {
            Link link = Transport.open().connect(address);
            Await.until("it is connected", link::isConnected);
            return link;
        }
    }
}
