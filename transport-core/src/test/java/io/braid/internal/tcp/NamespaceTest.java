package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Await;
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
    void shouldStripeAndFailOverUnderTls() throws Exception {
        try (PeerProcess a = host("a", "TLS NCCL_SOCKET_IFNAME=lab");
                PeerProcess b = host("b", "TLS NCCL_SOCKET_IFNAME=lab")) {
            link(a, b);
            moveUntil(a, b, "both carry data", () -> bytes(a, "lab1") > 0 && bytes(a, "lab0") > 0);

            Program.run(0, LAB_SETTINGS, NETLAB, "loss", 100, "lab0");
            moveUntil(a, b, "lab0 is given up", () -> bytes(a, "lab0") == 0);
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

    /** As on Google Cloud, on nodes that also have a container bridge, and a container that is just starting. */
    @Test
    void shouldStripeAndFailOverByRoutesWhereNoAddressHasASubnet() throws Exception {
        for (int host = 1; host <= 2; host++) {
            shell(host == 1 ? "a" : "b", """
                    for i in 0 1; do
                      ip addr flush dev lab$i; ip addr add 10.213.$i.%d/32 dev lab$i; ip route add 10.213.$i.0/24 dev lab$i
                    done
                    sysctl -qw net.ipv4.conf.all.rp_filter=1
                    ip link add lab-bridge up type veth peer name lab-starting
                    ip addr add 172.18.0.1/16 dev lab-bridge
                    sysctl -qw net.ipv6.conf.lab-starting.dad_transmits=100 || true
                    ip link set lab-starting up
                    for i in $(seq 40); do ip link show lab-starting | grep -q 'state UP' && break; sleep 0.05; done
                    """.formatted(host));
        }
        try (PeerProcess a = host("a", "NCCL_SOCKET_IFNAME=lab");
                PeerProcess b = host("b", "NCCL_SOCKET_IFNAME=lab")) {
            link(a, b);
            moveUntil(a, b, "both carry data", () -> bytes(a, "lab1") > 0 && bytes(a, "lab0") > 0);

            Program.run(0, LAB_SETTINGS, NETLAB, "loss", 100, "lab0");
            moveUntil(a, b, "lab0 is given up", () -> bytes(a, "lab0") == 0);
        }
    }

    /** One end names an address by its label, on the card that the other end has not chosen. */
    @Test
    void shouldDialFromTheKernelsSourceAddressAndLeaveLocalPortsForNewLinks() throws Exception {
        shell("a", "sysctl -qw net.ipv4.ip_local_port_range='50000 50063'");
        shell("b", "sysctl -qw net.ipv4.conf.all.rp_filter=1; ip addr add 10.213.1.3/24 dev lab1 label lab1:1");
        try (PeerProcess a = host("a", "NCCL_SOCKET_IFNAME=lab0 BRAID_STREAMS=64");
                PeerProcess b = host("b", "NCCL_SOCKET_IFNAME==lab1:1")) {
            link(a, b);
            moveUntil(a, b, "the link has widened", () -> Integer.parseInt(a.ask("streams")) > 1);

            for (int i = 0; i < 30; i++) {
                link(a, b);
            }
        }
    }

    @Test
    void shouldNameTheCauseOfAFailedDial() throws Exception {
        try (PeerProcess a = host("a", "NCCL_SOCKET_IFNAME=lab0 BRAID_PEER_TIMEOUT=1700ms");
                PeerProcess b = host("b", "NCCL_SOCKET_IFNAME=lab0")) {
            String connect = PeerProcess.connect(b.address());
            dropAtB("tcp flags syn");
            assertThat(a.ask(connect)).contains("no answer", "firewall");

            shell("a", "ip route flush dev lab0");
            assertThat(a.ask(connect)).containsPattern("no route|unreachable\\)");

            shell("a", "ip addr add 10.213.0.2/32 dev lo");
            assertThat(a.ask(connect)).contains("this host's own address", "has never answered");
        }
    }

    /** The server has only ever reached the client over connections that the client opened. */
    @Test
    void shouldKeepAPausedClientOfAFixedAddressWhoseFirewallRejects() throws Exception {
        shell(
                "b",
                "nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; };"
                        + " add rule inet wall in tcp flags & (syn | ack) == syn reject with tcp reset'");
        try (PeerProcess a = host("a", "NCCL_SOCKET_IFNAME=lab0");
                PeerProcess b = host("b", "NCCL_SOCKET_IFNAME=lab0")) {
            assertThat(a.ask("serve 10.213.0.1 40000")).isEqualTo("ok");
            b.tell("join 10.213.0.1 40000");
            assertThat(a.ask("admit")).isEqualTo("ok");
            assertThat(b.answer()).isEqualTo("ok");
            moveUntil(a, b, "the link works", () -> true);

            b.freeze();
            Program.run(0, LAB_SETTINGS, NETLAB, "reset", "all");
            Thread.sleep(1500);
            b.resume();

            moveUntil(a, b, "the link works again", () -> true);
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

    private static void shell(String host, String script) throws Exception {
        Program.run(0, Map.of(), "ip", "netns", "exec", LAB + "-" + host, "sh", "-ec", script);
    }

    private static void dropAtB(String match) throws Exception {
        shell(
                "b",
                "nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; };"
                        + " add rule inet wall in " + match + " drop'");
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
        Await.until(what, () -> {
            moved += 40;
            from.tell("move " + moved + " 1000000");
            assertThat(to.ask("move " + moved + " 1000000")).isEqualTo("ok");
            assertThat(from.answer()).isEqualTo("ok");
            return holds.getAsBoolean();
        });
    }
}
