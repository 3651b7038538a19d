package io.braid.internal.stats;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.config.Config;
import io.braid.internal.spi.Device;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.Map;
import org.agrona.concurrent.AtomicBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InterfaceMemoryTest {
    private static final Device DEVICE = new Device("lo", InetAddress.getLoopbackAddress(), 8, 0, null);

    @TempDir
    Path folder;

    private static AtomicBuffer open(Path parent, String stats) {
        return InterfaceMemory.open(
                Config.of(Map.of("BRAID_STATS", stats, "BRAID_STATS_DIR", parent.toString())), DEVICE, Long.BYTES);
    }

    @Test
    void shouldShareWhatIsThereWithALaterEngine() {
        open(folder, "on").putLongVolatile(0, -1);

        assertThat(open(folder, "on").getLongVolatile(0)).isEqualTo(-1);
    }

    @Test
    void shouldWorkWithoutAFile() {
        assertThat(open(folder, "off").getAndAddLong(0, 1)).isZero();
        assertThat(open(folder.resolve("missing"), "on").getAndAddLong(0, 1)).isZero();
        assertThat(folder).isEmptyDirectory();
    }
}
