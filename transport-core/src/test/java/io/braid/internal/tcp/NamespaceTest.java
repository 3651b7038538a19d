package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Needs;
import io.braid.testing.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Two hosts with two interfaces and a firewall, in network namespaces. */
class NamespaceTest {
    private static final String LAB = "tcp" + ProcessHandle.current().pid();
    private static final Map<String, String> LAB_SETTINGS = Map.of("LAB_NAME", LAB, "LAB_LINK2", "2gbit");
    private static final Path NETLAB = Path.of(System.getProperty("braid.root", ".."), "bench", "netlab");

    private static boolean possible;
    private int moved;

    @BeforeAll
    static void needRoot() {
        possible = System.getProperty("user.name").equals("root")
                && Stream.of("/usr/sbin/nft", "/usr/sbin/ip").map(Path::of).allMatch(Files::exists);
        Needs.that(possible, "network namespaces need root, iproute2 and nftables");
    }

    @BeforeEach
    void up() throws Exception {
        Program.run(0, LAB_SETTINGS, NETLAB, "up", "open");
    }

    @AfterAll
    static void down() throws Exception {
        if (possible) {
            Program.run(0, LAB_SETTINGS, NETLAB, "down");
        }
    }

    @Test
    void shouldMoveTrafficOffALostInterfaceAndBackOntoIt() throws Exception {
        try (PeerProcess a = host("a", "NCCL_SOCKET_IFNAME=lab BRAID_ZERO_COPY_MIN_BYTES=8KiB");
                PeerProcess b = host("b", "NCCL_SOCKET_IFNAME=lab")) {
            link(a, b);
            moveUntil(a, b, "lab1 carries data", () -> bytes(a, "lab1") > 0 && bytes(a, "lab0") > 0);

            Program.run(0, LAB_SETTINGS, NETLAB, "loss", 100, "lab0");
            moveUntil(a, b, "lab0 is given up", () -> bytes(a, "lab0") == 0);

            Program.run(0, LAB_SETTINGS, NETLAB, "loss", 0, "lab0");
            moveUntil(a, b, "lab0 is used again", () -> bytes(a, "lab0") > 0);

            Program.run(0, Map.of(), "ip", "-n", LAB + "-a", "link", "set", "lab1", "down");
            moveUntil(a, b, "lab1 is given up", () -> bytes(a, "lab1") == 0);
            assertThat(Long.parseLong(a.ask("zero-copy-bytes")))
                    .as("MSG_ZEROCOPY between hosts")
                    .isPositive();
        }
    }

    @Test
    void shouldConnectTwoHundredLinksThroughAFirewallThatAdmitsOnePort() throws Exception {
        String rules = "add table inet wall; add chain inet wall in { type filter hook input priority 0; };"
                + " add rule inet wall in tcp flags & (syn | ack) == syn tcp dport != 40000 drop";
        for (String host : new String[] {"-a", "-b"}) {
            Program.run(0, Map.of(), "ip", "netns", "exec", LAB + host, "nft", rules);
        }
        String variables = "NCCL_SOCKET_IFNAME=lab0 BRAID_PORT_RANGE=40000-40000 BRAID_STREAMS=4";
        try (PeerProcess a = host("a", variables);
                PeerProcess b = host("b", variables)) {
            for (int i = 0; i < 200; i++) {
                link(a, b);
            }

            moveUntil(a, b, "the first link has widened", () -> Integer.parseInt(a.ask("streams")) == 203);
        }
    }

    /** With no room for the kernel's notes on a zero-copy send, the send fails with ENOBUFS. */
    @Test
    void shouldCopyWhenTheKernelHasNoRoomForZeroCopy() throws Exception {
        String tight = "echo 1 >/proc/sys/net/core/optmem_max && exec \"$@\"";
        String perNamespace = "test -w /proc/sys/net/core/optmem_max && echo yes; true";
        Needs.that(
                Program.run(0, Map.of(), "ip", "netns", "exec", LAB + "-a", "sh", "-c", perNamespace)
                        .contains("yes"),
                "this kernel has no net.core.optmem_max per namespace");
        String variables =
                "NCCL_SOCKET_IFNAME=lab0 BRAID_ZERO_COPY=msg_zerocopy BRAID_ZERO_COPY_MIN_BYTES=8KiB BRAID_STREAMS=1";
        try (PeerProcess a = new PeerProcess(variables, "ip", "netns", "exec", LAB + "-a", "sh", "-c", tight, "sh");
                PeerProcess b = host("b", variables)) {
            link(a, b);

            moveUntil(a, b, "it has fallen back", () -> a.ask("fallbacks").equals("1"));

            assertThat(a.ask("zero-copy-bytes")).isEqualTo("0");
        }
    }

    private static PeerProcess host(String name, String variables) throws IOException {
        return new PeerProcess(variables, "ip", "netns", "exec", LAB + "-" + name);
    }

    private static void link(PeerProcess from, PeerProcess to) {
        assertThat(from.ask(PeerProcess.connect(to.address()))).isEqualTo("ok");
        assertThat(to.ask("accept")).isEqualTo("ok");
    }

    private static long bytes(PeerProcess peer, String device) {
        return Long.parseLong(peer.ask("bytes " + device));
    }

    private void moveUntil(PeerProcess from, PeerProcess to, String what, BooleanSupplier holds) {
        TcpFixture.until(what, () -> {
            moved += 40;
            from.tell("move " + moved + " 1000000");
            assertThat(to.ask("move " + moved + " 1000000")).isEqualTo("ok");
            assertThat(from.answer()).isEqualTo("ok");
            return holds.getAsBoolean();
        });
    }
}
