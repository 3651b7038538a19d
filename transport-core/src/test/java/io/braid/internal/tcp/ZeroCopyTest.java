package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.config.Config;
import io.braid.internal.os.Libc;
import io.braid.internal.os.LibcLoader;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.StatsSink.Totals;
import io.braid.internal.util.Memory;
import io.braid.testing.Needs;
import io.braid.testing.Variables;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each way of sending is exact, and the counters show which one ran. Loopback cannot show MSG_ZEROCOPY's gain. */
class ZeroCopyTest {
    @BeforeAll
    static void needLinux() {
        Needs.that(System.getProperty("os.name").equals("Linux"), "zero-copy sends need Linux");
    }

    @ParameterizedTest
    @CsvSource({
        "127.0.0.1, msg_zerocopy, true,  false, 1",
        "::1,       msg_zerocopy, true,  false, 1",
        "127.0.0.1, splice,       false, true,  0",
        "::1,       splice,       false, true,  0",
        "127.0.0.1, off,          false, false, 0"
    })
    void shouldCountThePathThatRan(String host, String way, boolean pinned, boolean spliced, int fallbacks)
            throws IOException {
        InetAddress address = InetAddress.getByName(host);
        Needs.that(NetworkInterface.getByInetAddress(address) != null, "loopback has no " + host);
        Config config =
                Config.of(Variables.parse("BRAID_STREAMS=3 BRAID_ZERO_COPY_MIN_BYTES=16KiB BRAID_ZERO_COPY=" + way));
        try (Engine engine = TcpEngine.open(config, List.of(new Device("lo", address, 8, 0, null)))) {
            Acceptor acceptor = engine.listen(0);
            CheckedTraffic out = new CheckedTraffic(engine.connect(0, acceptor.address()), true, CheckedTraffic.MIXED);

            CheckedTraffic.pass(out, new CheckedTraffic(TcpFixture.accept(acceptor), false, CheckedTraffic.MIXED), 100);

            Totals totals = TcpFixture.report(engine).totals;
            assertThat(totals.zeroCopyBytes > 0).isEqualTo(pinned);
            assertThat(totals.splicedBytes > 0).isEqualTo(spliced);
            assertThat(totals.copiedBytes).isPositive();
            assertThat(totals.zeroCopyFallbacks)
                    .as("once for the route, after a 'copied' completion")
                    .isEqualTo(fallbacks);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"msg_zerocopy", "splice"})
    void shouldCopyMemoryThatCannotBePinned(String way) throws IOException {
        long page = unpinnablePage();
        Needs.that(page != 0, "this kernel maps no page that can be read and not pinned");
        ByteBuffer space = ByteBuffer.allocateDirect(4096);
        try (Engine engine = TcpFixture.engine(
                "BRAID_STREAMS=1 BRAID_INLINE_BYTES=0 BRAID_ZERO_COPY_MIN_BYTES=1 BRAID_ZERO_COPY=" + way)) {
            Acceptor acceptor = engine.listen(0);
            Channel out = engine.connect(0, acceptor.address());
            Channel in = TcpFixture.accept(acceptor);
            in.keepReachable(space);
            for (int i = 0; i < 20; i++) {
                in.post(Memory.addressOf(space), 4096);
                out.post(page, 4096);
                assertThat(TcpFixture.finish(in)).isEqualTo(4096);
                assertThat(TcpFixture.finish(out)).isEqualTo(4096);
            }

            Totals totals = TcpFixture.report(engine).totals;
            assertThat(totals.zeroCopyFallbacks).isEqualTo(1);
            // The page holds the time, and is sent again if that changes between its checksum and its copy.
            assertThat(totals.copiedBytes - totals.resentBytes).isEqualTo(20 * 4096);
        }
    }

    /** A clock page that is like some device memory, or 0. Which of them is depends on the kernel's version. */
    private static long unpinnablePage() throws IOException {
        for (String mapping : Files.readAllLines(Path.of("/proc/self/maps"))) {
            long page = Long.parseUnsignedLong(mapping.substring(0, mapping.indexOf('-')), 16);
            if (mapping.contains("[vvar") && canBeRead(page) && !canBePinned(page)) {
                return page;
            }
        }
        return 0;
    }

    private static boolean canBeRead(long page) throws IOException {
        Pipe pipe = Pipe.open();
        try (Pipe.SinkChannel sink = pipe.sink()) {
            return sink.write(Memory.point(Memory.newView(), page, 4096)) > 0;
        } catch (IOException badAddress) {
            return false;
        } finally {
            pipe.source().close();
        }
    }

    private static boolean canBePinned(long page) {
        Libc libc = LibcLoader.load();
        ByteBuffer ends = ByteBuffer.allocateDirect(8).order(ByteOrder.nativeOrder());
        assertThat(libc.pipe2(Memory.addressOf(ends), 0)).isZero();
        long iovec = Memory.allocate(16);
        Memory.putLong(iovec, page);
        Memory.putLong(iovec + 8, 4096);
        long spliced = libc.vmsplice(ends.getInt(4), iovec, 1, 0);
        Memory.free(iovec);
        libc.close(ends.getInt(0));
        libc.close(ends.getInt(4));
        return spliced > 0;
    }
}
