package io.braid.internal.tcp.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.braid.internal.os.Libc;
import io.braid.internal.os.LibcLoader;
import io.braid.internal.tcp.socket.EpollSocket;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.FrameHeader;
import io.braid.internal.wire.IoVector;
import io.braid.testing.Needs;
import io.netty.channel.epoll.Epoll;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class PeekingIoTest {
    private final ByteBuffer buffer = ByteBuffer.allocateDirect(256);
    private final long address = Memory.addressOf(buffer);
    private EpollSocket socket;
    private Socket peer;
    private PeekingIo reads;

    @BeforeAll
    static void needLinux() {
        Needs.that(Epoll.isAvailable() && LibcLoader.load() != null, "peeking needs Linux and JNA");
    }

    @BeforeEach
    void connectAndStartPeeking() throws IOException {
        InetAddress loopback = InetAddress.getAllByName("127.0.0.1")[0];
        try (ServerSocket server = new ServerSocket(0, 1, loopback)) {
            socket = EpollSocket.open(false);
            socket.connect(null, new InetSocketAddress(loopback, server.getLocalPort()));
            peer = server.accept();
        }
        peer.setTcpNoDelay(true);
        peer.setSoTimeout(60_000);
        reads = new PeekingIo(socket, LibcLoader.load());
    }

    @AfterEach
    void close() throws IOException {
        socket.close(true);
        peer.close();
    }

    @Test
    void shouldLeaveAnAwaitedMessageInTheSocketUntilTheNextRead() throws IOException {
        awaitOneByte();
        assertThat(bytesInSocket()).isOne();

        assertThat(reads.read(address, 1, true)).isZero();
        assertThat(bytesInSocket()).isZero();
    }

    @Test
    void shouldDeliverEachByteOnceHoweverReadsAndWritesFall() throws IOException {
        Random random = new Random(1);
        int written = 0;
        int delivered = 0;
        while (delivered < 200_000) {
            byte[] bytes = new byte[random.nextInt(3) == 0 ? random.nextInt(300) : 0];
            for (int i = 0; i < bytes.length; i++) {
                bytes[i] = (byte) (written++ % 251);
            }
            peer.getOutputStream().write(bytes);
            int count = reads.read(address, 1 + random.nextInt(buffer.capacity()), random.nextInt(8) > 0);
            for (int i = 0; i < count; i++) {
                assertThat(buffer.get(i)).isEqualTo((byte) (delivered++ % 251));
            }
            assertThat(count).isNotNegative();
        }
    }

    @Test
    void shouldSeeTheEndOfTheStreamWhileWaiting() throws IOException {
        assertThat(reads.read(address, 1, true)).isZero();
        peer.close();

        assertThat(awaitResult()).isEqualTo(-1);
    }

    @Test
    void shouldNameAResetWhileWaiting() throws IOException {
        assertThat(reads.read(address, 1, true)).isZero();
        peer.setSoLinger(true, 0);
        peer.close();

        assertThatIOException().isThrownBy(this::awaitResult).withMessageContaining("reset");
    }

    @Test
    void shouldCloseWithoutAResetAfterAPeek() throws IOException {
        awaitOneByte();

        IoVector last = new IoVector(false);
        last.addHeader(FrameHeader.CLOSE, 0, 0, 0, 0, 0);
        reads.writeLast(last);
        last.free();
        socket.close(false);
        assertThat(peer.getInputStream().readNBytes(FrameHeader.HEADER_BYTES)).hasSize(FrameHeader.HEADER_BYTES);

        assertThat(peer.getInputStream().read()).isEqualTo(-1);
    }

    private void awaitOneByte() throws IOException {
        assertThat(reads.read(address, buffer.capacity(), true)).isZero();
        peer.getOutputStream().write(7);
        assertThat(awaitResult()).isOne();
    }

    private int awaitResult() throws IOException {
        int count = 0;
        for (long endNs = System.nanoTime() + 60_000_000_000L; count == 0 && System.nanoTime() - endNs < 0; ) {
            count = reads.read(address, buffer.capacity(), true);
        }
        return count;
    }

    private int bytesInSocket() {
        return (int)
                Math.max(0, LibcLoader.load().recv(socket.descriptor(), address, buffer.capacity(), Libc.MSG_PEEK));
    }
}
