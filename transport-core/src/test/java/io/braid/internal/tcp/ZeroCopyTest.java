package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.config.Config;
import io.braid.internal.host.Memory;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.StatsSink.Totals;
import io.braid.testing.Needs;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.ByteBuffer;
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
                Config.of(Rig.variables("BRAID_STREAMS=1 BRAID_ZERO_COPY_MIN_BYTES=16KiB BRAID_ZERO_COPY=" + way));
        try (Engine engine = TcpEngine.open(config, List.of(new Device("lo", address, 8, 0, null)))) {
            Acceptor acceptor = engine.listen(0);
            Flow out = new Flow(engine.connect(0, acceptor.address()), true, Flow.MIXED);

            Flow.pass(out, new Flow(Rig.accept(acceptor), false, Flow.MIXED), 100);

            Totals totals = Rig.report(engine).totals;
            assertThat(totals.zeroCopyBytes > 0).isEqualTo(pinned);
            assertThat(totals.splicedBytes > 0).isEqualTo(spliced);
            assertThat(totals.copiedBytes).isPositive();
            assertThat(totals.zeroCopyFallbacks)
                    .as("after a 'copied' completion")
                    .isEqualTo(fallbacks);
        }
    }

    /** The kernel's clock page can be read but not pinned, like some device memory. */
    @ParameterizedTest
    @ValueSource(strings = {"msg_zerocopy", "splice"})
    void shouldCopyMemoryThatCannotBePinned(String way) throws IOException {
        String mapping = Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.endsWith("[vvar]"))
                .findFirst()
                .orElse("");
        Needs.that(!mapping.isEmpty(), "this kernel maps no clock page");
        long page = Long.parseUnsignedLong(mapping.substring(0, mapping.indexOf('-')), 16);
        ByteBuffer space = ByteBuffer.allocateDirect(4096);
        try (Engine engine =
                Rig.engine("BRAID_STREAMS=1 BRAID_INLINE_BYTES=0 BRAID_ZERO_COPY_MIN_BYTES=1 BRAID_ZERO_COPY=" + way)) {
            Acceptor acceptor = engine.listen(0);
            Channel out = engine.connect(0, acceptor.address());
            Channel in = Rig.accept(acceptor);
            in.keepReachable(space);
            for (int i = 0; i < 3; i++) {
                in.post(Memory.addressOf(space), 4096);
                out.post(page, 4096);
                assertThat(Rig.finish(in)).isEqualTo(4096);
                assertThat(Rig.finish(out)).isEqualTo(4096);
            }

            Totals totals = Rig.report(engine).totals;
            assertThat(totals.zeroCopyFallbacks).isEqualTo(1);
            assertThat(totals.copiedBytes).isEqualTo(3 * 4096);
        }
    }
}
