package io.braid.internal.os;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.spi.Device;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The made-up hosts here are only compared with, never dialled. */
class InterfaceSelectorTest {
    private static final Device LO = device("lo", "127.0.0.1", 8);
    private static final Device DOCKER = device("docker0", "172.17.0.1", 16);
    private static final Device VIRBR = device("virbr0", "192.168.122.1", 24);
    private static final Device IB = device("ib0", "10.9.0.1", 24);
    private static final List<Device> HOST = List.of(
            LO,
            device("eth1", "10.0.1.5", 24),
            device("eth1", "10.0.7.5", 24),
            device("eth10", "10.0.2.5", 24),
            DOCKER,
            VIRBR,
            device("lo", "::1", 128),
            device("eth1", "fd00::5", 64),
            device("eth1", "fe80::5%2", 64),
            device("eth10", "fe80::6%3", 64));

    private static Device device(String name, String literal, int prefixBits) {
        try {
            return new Device(name, InetAddress.getByName(literal), prefixBits, 0, null);
        } catch (UnknownHostException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static List<Device> choose(Map<String, String> variables, List<Device> host) {
        return InterfaceSelector.choose(Config.of(variables), host).devices();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            eth1             | eth1 eth10
            =eth1            | eth1
            =eth10,lo        | lo eth10
            ^eth,virbr       | lo docker0
            ^=eth1,lo        | eth10 docker0 virbr0
            eth10:1234       | eth10
            docker, eth1     | docker0
            l                | eth1 eth10
            "eth10"          | eth10
            """)
    void shouldFollowNcclsSyntaxAndTheSystemsOrder(String value, String expected) {
        assertThat(choose(Map.of("NCCL_SOCKET_IFNAME", value), HOST))
                .extracting(Device::name)
                .containsExactly(expected.split(" "));
    }

    @Test
    void shouldRankInterfacesWhenNoneIsNamed() {
        Device eth = HOST.get(1);
        assertThat(choose(Map.of("NCCL_COMM_ID", "10.0.1.9:1"), List.of(LO, eth, IB)))
                .containsExactly(IB);
        assertThat(choose(Map.of(), List.of(LO, DOCKER, eth))).containsExactly(eth);
        assertThat(choose(Map.of(), List.of(LO, VIRBR, DOCKER))).containsExactly(DOCKER);
        assertThat(choose(Map.of(), List.of(VIRBR, LO))).containsExactly(LO);
        assertThat(choose(Map.of(), List.of(VIRBR))).containsExactly(VIRBR);
    }

    @Test
    void shouldTakeTheAddressInTheSubnetAndScopeOfTheCommId() {
        assertThat(choose(Map.of("NCCL_COMM_ID", "10.0.7.9:1", "NCCL_SOCKET_FAMILY", "AF_INET6"), HOST))
                .containsExactly(HOST.get(2));
        assertThat(choose(Map.of("NCCL_COMM_ID", "[fd00::9]:1"), HOST)).containsExactly(HOST.get(7));
        assertThat(choose(Map.of("NCCL_COMM_ID", "[fe80::9%3]:1"), HOST)).containsExactly(HOST.get(9));
        assertThat(choose(Map.of("NCCL_COMM_ID", "10.5.5.5:1"), HOST)).containsExactly(HOST.get(1), HOST.get(3));
        assertThatThrownBy(() -> choose(Map.of("NCCL_COMM_ID", "fd00::9:1"), HOST))
                .hasMessageContaining("brackets");
    }

    @Test
    void shouldKeepToOneFamily() {
        assertThat(choose(Map.of("NCCL_SOCKET_FAMILY", "AF_INET6"), HOST)).containsExactly(HOST.get(7), HOST.get(9));
        assertThat(choose(Map.of("NCCL_SOCKET_FAMILY", "AF_INET6", "NCCL_SOCKET_IFNAME", "lo"), HOST))
                .containsExactly(HOST.get(6));
    }

    @Test
    void shouldStopAtSixteen() {
        List<Device> many = IntStream.range(0, 20)
                .mapToObj(i -> device("eth" + i, "10.0." + i + ".1", 24))
                .toList();
        assertThat(choose(Map.of(), many)).isEqualTo(many.subList(0, 16));
    }

    @Test
    void shouldListTheInterfacesThatExist() {
        assertThatThrownBy(() -> choose(Map.of("NCCL_SOCKET_IFNAME", "ens3"), HOST))
                .isInstanceOf(UsageException.class)
                .hasMessageContainingAll("NCCL_SOCKET_IFNAME=ens3", "eth1 (10.0.1.5)", "docker0");
    }

    @Test
    void shouldFindThisHostsLoopback() throws UnknownHostException {
        Device loopback = InterfaceSelector.withAddress(LO.address());
        assertThat(loopback.prefixBits()).isEqualTo(8);
        assertThat(InterfaceSelector.select(Config.of(Map.of("NCCL_SOCKET_IFNAME", "=" + loopback.name()))))
                .containsExactly(loopback);
        assertThat(InterfaceSelector.withAddress(InetAddress.getByName("127.0.1.1")))
                .isNull();
    }
}
