package io.braid.internal.ucx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.UsageException;
import io.braid.bridge.BackendVariant;
import io.braid.bridge.BridgeProcess;
import io.braid.internal.backend.Backend;
import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.bridge.path.DataPathFactory;
import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Memory;
import io.braid.testing.Await;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which UCX loads, how it is set up, and that the JVM survives it. */
class UcxTest {
    private static final int HANG_UP_STATUS = 128 + 1;

    private Path libucp;

    @BeforeEach
    void findUcx() {
        BackendVariant.needsUcx();
        try (Backend backend = open()) {
            libucp = Path.of(backend.describe().file());
        }
    }

    private static UcxBackend open(String... variables) {
        Config config = Config.of(BackendVariant.loopback(variables));
        return new UcxBackend(config, InterfaceSelector.select(config), List.of());
    }

    private static Map<String, String> ucx(String... more) {
        return BackendVariant.UCX_SHARED_MEMORY.variables(more);
    }

    @Test
    void shouldDescribeWhatUcxSettingsLeave() {
        try (Backend backend = open("UCX_TLS", "tcp")) {
            Backend.Description description = backend.describe();
            assertThat(Path.of(description.file())).isRegularFile();
            assertThat(description.version()).matches("1\\.[0-9]+\\.[0-9]+");
            assertThat(description.transports()).containsExactly("tcp");
            assertThat(description.devices()).containsExactly("lo");
        }
    }

    @Test
    void shouldListWhatExistsForWrongDeviceOrTransport() {
        assertThatThrownBy(() -> open("UCX_NET_DEVICES", "mlx9_9:1"))
                .isInstanceOf(UsageException.class)
                .hasMessageMatching("UCX_NET_DEVICES=mlx9_9:1 .* has the devices .*\\blo\\b.*");
        assertThatThrownBy(() -> open("UCX_TLS", "pigeon"))
                .isInstanceOf(UsageException.class)
                .hasMessageMatching(".*UCX_TLS is pigeon.* has the transports .*tcp.*");
    }

    @Test
    void shouldRegisterSharedMemoryOnce() {
        long address = Memory.allocate(1 << 16);
        try (UcxBackend backend = open()) {
            assertThat(backend.register(address, 1 << 16)).isNotZero().isEqualTo(backend.register(address, 1 << 16));
            backend.deregister(address, 1 << 16);
            assertThat(backend.registrationCount()).isOne();
            backend.deregister(address, 1 << 16);
            assertThat(backend.registrationCount()).isZero();
        } finally {
            Memory.free(address);
        }
    }

    @Test
    void shouldRefusePeerWithAnotherRelease() {
        try (UcxBackend backend = open();
                DataPath sender = backend.openSender(null)) {
            byte[] address = sender.address();
            address[1] = '9';
            assertThatThrownBy(() -> backend.openReceiver(null, address))
                    .hasMessageMatching("one end has UCX 1\\.[0-9]+ and the other 9\\.[0-9]+: .*");
        }
    }

    @Test
    void shouldTakeNoMessageFromAWorkerThatLacksTheKey() {
        long memory = Memory.allocate(64);
        try (UcxBackend backend = open("UCX_TLS", "tcp");
                DataPath sender = backend.openSender(null);
                DataPath receiver = backend.openReceiver(null, sender.address());
                DataPath stranger = backend.openSender(null)) {
            byte[] withAnotherKey = receiver.address();
            withAnotherKey[withAnotherKey.length - 6] ^= 1;
            stranger.connect(withAnotherKey);
            receiver.submit(memory, 32, DataPathFactory.UNREGISTERED);
            List<DataPath> all = List.of(sender, receiver, stranger);

            stranger.submit(memory + 32, 13, DataPathFactory.UNREGISTERED);
            assertThat(complete(stranger, all)).isEqualTo(13);
            sender.connect(receiver.address());
            sender.submit(memory + 32, 7, DataPathFactory.UNREGISTERED);

            assertThat(complete(receiver, all)).isEqualTo(7);
            assertThat(stranger.isReady()).isFalse();
        } finally {
            Memory.free(memory);
        }
    }

    private static long complete(DataPath path, List<DataPath> all) {
        long[] sizeBytes = new long[1];
        Await.until("a request finishes", () -> {
            all.forEach(DataPath::progress);
            return (sizeBytes[0] = path.pollCompletion()) != Channel.PENDING;
        });
        return sizeBytes[0];
    }

    @Test
    void shouldLoadTheInstallationThatHomeNames(@TempDir Path home) throws Exception {
        try (BridgeProcess process = new BridgeProcess(ucx("BRAID_UCX_HOME", home.toString()))) {
            assertThat(process.attempt("open")).contains("UsageException", home + " holds no libucp.so.0");

            Path lib = Files.createDirectory(home.resolve("lib"));
            for (String name : List.of("libucm.so.0", "libucs.so.0", "libuct.so.0", "libucp.so.0")) {
                Files.copy(libucp.resolveSibling(name), lib.resolve(name));
            }
            process.run("open");
            assertThat(process.run("log")).contains("(" + lib.toRealPath().resolve("libucp.so.0") + ")");
            assertThat(process.run("mapped " + libucp.resolveSibling("libuc"))).isEqualTo("false");
        }
        assertThatThrownBy(() -> open("BRAID_UCX_HOME", home.toString()))
                .hasMessageContainingAll("cannot take effect", "has loaded " + libucp.getParent());
    }

    @Test
    void shouldSayWhyBrokenInstallationDoesNotLoad(@TempDir Path home) throws Exception {
        Files.writeString(home.resolve("libucp.so.0"), "not a library");
        try (BridgeProcess process = new BridgeProcess(ucx("BRAID_UCX_HOME", home.toString()))) {
            assertThat(process.attempt("open")).contains("cannot be loaded", home + "/libucs.so.0", "libucx0");
        }
    }

    @Test
    void shouldLeaveSignalsToTheJvm() throws Exception {
        try (BridgeProcess process = new BridgeProcess(ucx("UCX_HANDLE_ERRORS", "bt"), "env", "--default-signal=HUP")) {
            process.run("open");
            assertThat(process.run("null-checks")).isEqualTo("10");
            process.signal("HUP");
            assertThat(process.awaitExit()).isEqualTo(HANG_UP_STATUS);
        }
    }

    @Test
    void shouldSurviveUcxThatHostLoadedBeforeOrAfterJvmStarted() throws Exception {
        Map<String, String> variables = ucx("UCX_HANDLE_ERRORS", "bt");
        try (BridgeProcess before = new BridgeProcess(variables, "env", "LD_PRELOAD=" + libucp);
                BridgeProcess after = new BridgeProcess(variables)) {
            after.run("load " + libucp);
            after.run("open");
            before.linkTo(after);
            for (BridgeProcess process : List.of(before, after)) {
                assertThat(process.run("null-checks")).isEqualTo("10");
                process.run("post 100000");
            }
            assertThat(after.run("await")).isEqualTo("[100000]");
        }
    }
}
