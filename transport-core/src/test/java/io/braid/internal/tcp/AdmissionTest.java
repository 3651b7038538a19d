package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.PeerLostException;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.Checksum;
import io.braid.internal.wire.Endpoint;
import io.braid.internal.wire.FrameHeader;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import io.braid.internal.wire.MalformedException;
import io.braid.internal.wire.Secret;
import io.braid.testing.Await;
import io.braid.testing.Ranks;
import io.braid.testing.SeededDelays;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** New links and streams race with the receiver's caller, with retirements and with closes. */
class AdmissionTest {
    private final Engine engine = TcpFixture.engine("");
    private final Acceptor acceptor = engine.listen(0);
    private final ListenerAddress address = ListenerAddress.decode(acceptor.address());
    private final ByteBuffer space = ByteBuffer.allocateDirect(8);

    @AfterEach
    void close() {
        engine.close();
    }

    /** The polling caller reads the RETIRE while the main loop is still admitting the stream that it names. */
    @Test
    void shouldKnowAStreamByTheTimeThatItsWelcomeArrives() throws Exception {
        AtomicBoolean done = new AtomicBoolean();
        try (Socket primary = connect(Greeting.Kind.OPEN, 0)) {
            Channel in = TcpFixture.accept(acceptor);
            in.keepReachable(space);
            Ranks.each(2, role -> {
                while (role == 0 && !done.get()) {
                    assertThat(in.poll()).isEqualTo(Channel.PENDING);
                }
                try {
                    for (int id = 1; role == 1 && id <= 2000; id++) {
                        try (Socket further = connect(Greeting.Kind.JOIN, id)) {
                            assertThat(retire(primary, id - 1, id))
                                    .as("the flags of stream %d's RETIRED", id)
                                    .isZero();
                        }
                    }
                } finally {
                    done.set(true);
                }
            });
        }
    }

    @Test
    void shouldEitherAcceptOrEndEveryLinkThatRacesWithItsListenersClose() throws InterruptedException {
        try (Engine near = TcpFixture.engine("BRAID_STREAMS=2")) {
            for (int seed = 0; seed < 200; seed++) {
                SeededDelays delays = new SeededDelays(seed);
                Acceptor brief = engine.listen(0);
                Channel out = near.connect(0, brief.address());
                for (int pauses = delays.nextInt(40); pauses > 0; pauses--) {
                    delays.pause();
                }
                Channel in = seed % 2 == 0 ? brief.accept() : null;
                brief.close();

                CheckedTraffic sending = new CheckedTraffic(out, true, number -> 100_000);
                if (in != null) {
                    CheckedTraffic.pass(sending, new CheckedTraffic(in, false, number -> 100_000), 3);
                    in.close();
                }
                assertThatThrownBy(() -> Await.until("the link fails", () -> sending.advanceTo(Long.MAX_VALUE)))
                        .as("seed %d", seed)
                        .isInstanceOf(PeerLostException.class)
                        .hasMessageMatching(".*(closed the link|no open listener|has just been closed).*");
                out.close();
            }
            Await.until(
                    "no stream is left",
                    () -> TcpFixture.report(near).streams + TcpFixture.report(engine).streams == 0);
        }
    }

    private Socket connect(Greeting.Kind kind, int streamId) throws IOException, MalformedException {
        Endpoint port = address.endpoints().get(0);
        Socket socket = new Socket(InetAddress.getLoopbackAddress(), port.port());
        socket.setTcpNoDelay(true);
        socket.setSoLinger(true, 0);
        socket.setSoTimeout(30_000);
        Greeting.Hello hello = new Greeting.Hello(
                kind,
                streamId == 0,
                true,
                streamId,
                0,
                address.processId(),
                1,
                2,
                address.token(),
                new Secret(3, 4),
                port,
                "",
                Greeting.NO_ATTACHMENT);
        socket.getOutputStream().write(hello.encode());
        InputStream in = socket.getInputStream();
        byte[] body = in.readNBytes(Greeting.bodyBytes(in.readNBytes(Greeting.PREAMBLE_BYTES)));
        assertThat(Greeting.Reply.decode(body).status()).isEqualTo(Greeting.Status.WELCOME);
        return socket;
    }

    /** Returns the flags of the answer. */
    private static int retire(Socket via, int frameNumber, int streamId) throws IOException {
        ByteBuffer frame = ByteBuffer.allocateDirect(FrameHeader.HEADER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        FrameHeader.put(Memory.addressOf(frame), FrameHeader.RETIRE, 0, 0, streamId, 0, 0);
        FrameHeader.putChecksums(Memory.addressOf(frame), 0, frameNumber, new Checksum());
        Channels.newChannel(via.getOutputStream()).write(frame);
        do {
            frame.clear().put(via.getInputStream().readNBytes(FrameHeader.HEADER_BYTES));
        } while (frame.get(0) != FrameHeader.RETIRED || frame.getLong(8) != streamId);
        return frame.get(1);
    }
}
