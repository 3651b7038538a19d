package io.braid.internal.aeron;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.aeron.Aeron;
import io.aeron.ExclusivePublication;
import io.braid.BraidException;
import io.braid.bridge.BackendVariant;
import io.braid.bridge.BridgeProcess;
import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.config.Config;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.util.Memory;
import io.braid.testing.Needs;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.Map;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Aeron's files, its room, its ports and its driver. */
class AeronTest {
    @TempDir
    Path folder;

    private Map<String, String> variables(BackendVariant variant, String... more) {
        Map<String, String> variables = variant.variables(more);
        variables.put("BRAID_AERON_DIR", folder.toString());
        return variables;
    }

    private AeronBackend open(BackendVariant variant, String... more) {
        Config config = Config.of(variables(variant, more));
        return new AeronBackend(config, InterfaceSelector.select(config));
    }

    private static Device loopback() {
        return InterfaceSelector.select(Config.of(BackendVariant.loopback())).get(0);
    }

    @Test
    void shouldRemoveItsFilesAtCloseAndExitAndThoseOfKilledProcesses() throws Exception {
        try (BridgeProcess closing = new BridgeProcess(variables(BackendVariant.AERON_IPC));
                BridgeProcess exiting = new BridgeProcess(variables(BackendVariant.AERON_IPC));
                BridgeProcess killed = new BridgeProcess(variables(BackendVariant.AERON_IPC))) {
            closing.linkTo(exiting);
            exiting.linkTo(killed);
            killed.kill();
            assertThat(folder.toFile().list()).hasSize(3);

            open(BackendVariant.AERON_IPC).close();
            assertThat(folder.toFile().list()).hasSize(2);
            closing.run("close-engine");
            exiting.send("exit");
            assertThat(exiting.awaitExit()).isZero();
            assertThat(folder).isEmptyDirectory();
        }
    }

    /** A process that sees a tmpfs of this size as its folder, as in a container. */
    private BridgeProcess confined(String size) throws IOException, InterruptedException {
        String mount = "mount -t tmpfs -o size=" + size + " none \"$BRAID_AERON_DIR\" && exec \"$@\"";
        ProcessBuilder trial = new ProcessBuilder("unshare", "-rm", "sh", "-c", mount, "sh", "true");
        trial.environment().putAll(variables(BackendVariant.AERON_IPC));
        Needs.that(trial.start().waitFor() == 0, "mounting a small tmpfs needs unshare -rm");
        return new BridgeProcess(variables(BackendVariant.AERON_IPC), "unshare", "-rm", "sh", "-c", mount, "sh");
    }

    @Test
    void shouldFitFortyLinkEndsInto64Megabytes() throws Exception {
        // Neither sees the other's driver, so they must agree on UDP.
        try (BridgeProcess sender = confined("64m");
                BridgeProcess receiver = confined("64m")) {
            for (int i = 0; i < 40; i++) {
                sender.linkTo(receiver);
            }
            sender.run("post 3000000");
            receiver.run("post 3000000");
            assertThat(receiver.run("await")).isEqualTo("[3000000]");
            assertThat(sender.run("log")).contains("use aeron over udp/lo");
        }
    }

    @Test
    void shouldRefuseWithTheSizeNeeded() throws Exception {
        try (BridgeProcess tiny = confined("8m");
                BridgeProcess small = confined("13m")) {
            assertThat(tiny.attempt("open")).contains("Aeron needs 12 MiB in " + folder + " to start", "--shm-size");

            String answer = "ok";
            for (int i = 0; i < 20 && answer.startsWith("ok"); i++) {
                answer = small.attempt("connect " + small.run("listen"));
            }
            assertThat(answer).contains("Aeron needs 3 MiB in " + folder + " for another link");
        }
    }

    @Test
    void shouldNameFolderThatCannotBeUsed() {
        Config config = Config.of(BackendVariant.AERON_IPC.variables("BRAID_AERON_DIR", folder + "/absent"));
        assertThatThrownBy(() -> new AeronBackend(config, InterfaceSelector.select(config)))
                .hasMessageContainingAll(folder + "/absent", "BRAID_AERON_DIR");
    }

    @Test
    void shouldFailLinksOfLostDriverAndStartAnother() {
        try (AeronBackend backend = open(BackendVariant.AERON_IPC);
                DataPath sender = backend.openSender(loopback());
                DataPath receiver = backend.openReceiver(loopback(), sender.address())) {
            join(sender, receiver);
            backend.driver().close();

            assertThatThrownBy(sender::progress).isInstanceOf(BraidException.class);
            assertThatThrownBy(receiver::progress).hasMessageContaining("media driver is lost");
            try (DataPath again = backend.openSender(loopback());
                    DataPath end = backend.openReceiver(loopback(), again.address())) {
                join(again, end);
            }
        }
    }

    @Test
    void shouldSurviveLossOfReceiversDriver() {
        try (AeronBackend near = open(BackendVariant.AERON_IPC);
                AeronBackend far = open(BackendVariant.AERON_IPC);
                DataPath sender = near.openSender(loopback());
                DataPath receiver = far.openReceiver(loopback(), sender.address())) {
            join(sender, receiver);
            far.driver().close();
            while (sender.fault() == null) {
                sender.progress();
            }
            assertThat(sender.fault()).contains("the receiver's media driver is gone");
        }
    }

    private static void join(DataPath sender, DataPath receiver) {
        sender.connect(receiver.address());
        while (!sender.isReady()) {
            sender.progress();
            receiver.progress();
        }
    }

    @Test
    void shouldShareOneFreePortOfTheRange() throws IOException {
        try (DatagramSocket taken = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
            int first = taken.getLocalPort();
            try (AeronBackend backend = open(BackendVariant.AERON_UDP, "BRAID_PORT_RANGE", first + "-" + (first + 9));
                    DataPath sender = backend.openSender(loopback());
                    DataPath one = backend.openReceiver(loopback(), sender.address());
                    DataPath other = backend.openReceiver(loopback(), sender.address())) {
                join(sender, other);
                assertThat(AeronPathAddress.decode(one.address()).port())
                        .isBetween(first + 1, first + 9)
                        .isEqualTo(AeronPathAddress.decode(other.address()).port());
            }
        }
    }

    @Test
    void shouldNotWriteChunkThatIsLongerThanItsMessage() {
        long space = Memory.allocate(64);
        Memory.fill(space, 64, (byte) 7);
        try (AeronBackend backend = open(BackendVariant.AERON_IPC);
                DataPath sender = backend.openSender(loopback());
                DataPath receiver = backend.openReceiver(loopback(), sender.address())) {
            AeronPathAddress pathAddress = AeronPathAddress.decode(receiver.address());
            Aeron client = backend.driver().local.aeron;
            ExclusivePublication faulty = client.addExclusivePublication(
                    "aeron:ipc?term-length=65536|session-id=" + pathAddress.sessionId(), pathAddress.streamId());
            receiver.submit(space, 8, 0);
            while (receiver.fault() == null) {
                faulty.offer(new UnsafeBuffer(new byte[64]), 0, 64, (term, offset, length) -> 8);
                receiver.progress();
            }
            assertThat(receiver.pollCompletion()).isEqualTo(Channel.PENDING);
            assertThat(Memory.getByte(space + 8)).isEqualTo((byte) 7);
        } finally {
            Memory.free(space);
        }
    }
}
