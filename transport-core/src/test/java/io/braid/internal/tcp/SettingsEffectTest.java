package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.config.Config;
import io.braid.internal.os.ProcFiles;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.tcp.socket.EpollSocket;
import io.braid.internal.tcp.socket.EventLoopPool;
import io.braid.internal.tcp.socket.SocketOptions;
import io.braid.internal.tcp.socket.SocketProvider;
import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.util.Deadline;
import io.braid.testing.Await;
import io.braid.testing.CapturedLog;
import io.braid.testing.Needs;
import io.braid.testing.Variables;
import io.netty.channel.epoll.Epoll;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Settings, under Fast Socket's names too, reach the sockets and the threads. */
class SettingsEffectTest {
    private static final int SOL_SOCKET = 1;
    private static final int SOL_TCP = 6;
    private static final int SO_BUSY_POLL = 46;
    private static final int TCP_CONGESTION = 13;
    private static final int TCP_NOTSENT_LOWAT = 25;

    @BeforeAll
    static void needEpoll() {
        Needs.that(Epoll.isAvailable(), "these options need Linux");
    }

    @Test
    void shouldSetSocketOptions() throws IOException {
        SocketOptions options = new SocketOptions(
                Config.of(
                        Variables.parse(
                                "NCCL_SOCK_SEND_BUF=50000"
                                        + " NCCL_SOCKET_RCVBUF=60000 NCCL_SOCK_NOTSENT_LOWAT=7000 NCCL_SOCK_BUSY_POLL=30 BRAID_CONGESTION=reno")));
        EpollSocket socket = EpollSocket.open(false);
        try {
            options.beforeConnecting(socket, false);
            options.beforeData(socket);

            // The kernel doubles buffer sizes, for its own bookkeeping.
            assertThat(socket.getSendBufferSize()).isEqualTo(100_000);
            assertThat(socket.getReceiveBufferSize()).isEqualTo(120_000);
            assertThat(socket.getIntOpt(SOL_TCP, TCP_NOTSENT_LOWAT)).isEqualTo(7000);
            assertThat(socket.isTcpNoDelay()).isTrue();
            byte[] name = new byte[16];
            socket.getRawOpt(SOL_TCP, TCP_CONGESTION, ByteBuffer.wrap(name));
            assertThat(new String(name, StandardCharsets.US_ASCII)).startsWith("reno");
            Needs.that(System.getProperty("user.name").equals("root"), "older kernels keep busy polling for root");
            assertThat(socket.getIntOpt(SOL_SOCKET, SO_BUSY_POLL)).isEqualTo(30);
        } finally {
            socket.close(false);
        }
    }

    @Test
    void shouldPinItsLoopsAndWarnOfACpuThatIsMissing() {
        long cpu = ProcFiles.leadingNumber(ProcFiles.field("/proc/self/status", "Cpus_allowed_list:"), 0);
        try (CapturedLog log = new CapturedLog();
                Engine engine =
                        TcpFixture.engine("BRAID_STREAMS=3 BRAID_SEND_CPUS=" + cpu + " BRAID_RECEIVE_CPUS=8000")) {
            Acceptor acceptor = engine.listen(0);
            CheckedTraffic out = new CheckedTraffic(engine.connect(0, acceptor.address()), true, CheckedTraffic.MIXED);

            CheckedTraffic.pass(out, new CheckedTraffic(TcpFixture.accept(acceptor), false, CheckedTraffic.MIXED), 100);

            Await.until(
                    "a loop is pinned",
                    () -> Arrays.stream(new File("/proc/self/task").listFiles())
                            .anyMatch(task ->
                                    ProcFiles.field(task + "/status", "Name:").equals("braid-io-0")
                                            && ProcFiles.field(task + "/status", "Cpus_allowed_list:")
                                                    .equals("" + cpu)));
            Await.until("the other has warned", () -> log.lines().stream().anyMatch(line -> line.contains("CPU 8000")));
        }
    }

    @Test
    void shouldGiveAStreamToTheLoopNearestItsReceiveQueueUnlessThatIsBusier() {
        EventLoopPool workers = new EventLoopPool(
                Config.of(Variables.parse("BRAID_SEND_CPUS=0 BRAID_RECEIVE_CPUS=0,1")), SocketProvider.EPOLL);
        try {
            EventLoopPool.Worker nearZero = workers.acquire(arrivingOn(0), false);
            nearZero.release();
            EventLoopPool.Worker nearOne = workers.acquire(arrivingOn(1), false);

            assertThat(nearOne).isNotSameAs(nearZero);
            assertThat(workers.acquire(arrivingOn(1), false)).isSameAs(nearZero);
            assertThat(workers.acquire(arrivingOn(1), false)).isSameAs(nearOne);
        } finally {
            workers.stop(Deadline.NEVER);
        }
    }

    /** Loopback has no receive queues, so the socket only says that it is on one. */
    private static TcpSocket arrivingOn(int cpu) {
        return (TcpSocket) Proxy.newProxyInstance(
                TcpSocket.class.getClassLoader(), new Class<?>[] {TcpSocket.class}, (proxy, method, arguments) -> cpu);
    }
}
