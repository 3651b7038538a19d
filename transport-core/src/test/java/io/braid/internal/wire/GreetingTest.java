package io.braid.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.Address;
import io.braid.internal.wire.Greeting.Hello;
import io.braid.internal.wire.Greeting.Kind;
import io.braid.internal.wire.Greeting.Reply;
import io.braid.internal.wire.Greeting.Status;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** This wire version's addresses and greetings, with a space between two fields. */
class GreetingTest {
    private static final long A = 0x0102030405060708L;
    private static final long B = 0x1112131415161718L;
    private static final long C = 0x2122232425262728L;
    private static final String A_B_C = " 0807060504030201 1817161514131211 2827262524232221 ";

    private static final Endpoint IPV4 = new Endpoint(bytes("7f000001"), 40_000);
    private static final String IPV4_HEX = " 04 7f000001000000000000000000000000 409c ";
    private static final Endpoint IPV6 = new Endpoint(bytes("00000000000000000000000000000001"), 65_535);
    private static final String IPV6_HEX = " 10 00000000000000000000000000000001 ffff ";

    private static final byte[] ADDRESS = bytes("42524441 0200 02" + A_B_C + IPV4_HEX + IPV6_HEX + "c53a6321");

    @Test
    void shouldKeepTheAddress() {
        ListenerAddress address = new ListenerAddress(A, new Secret(B, C), List.of(IPV4, IPV6));

        assertThat(address.encode()).isEqualTo(ADDRESS);
        assertThat(ListenerAddress.decode(ADDRESS)).isEqualTo(address);
    }

    @Test
    void shouldKeepTheTextOfAnAddress() {
        String text =
                "QlJEQQIAAggHBgUEAwIBGBcWFRQTEhEoJyYlJCMiIQR_AAABAAAAAAAAAAAAAAAAQJwQAAAAAAAAAAAAAAAAAAAAAf__xTpjIQ";

        assertThat(Address.fromBytes(ADDRESS).toText()).isEqualTo(text);
        assertThat(Address.fromText(text).toBytes()).isEqualTo(ADDRESS);
    }

    @ParameterizedTest
    @CsvSource({
        "OPEN, true, true, 00 01 01, 3c19f659",
        "JOIN, true, false, 01 01 00, c06ddd50",
        "CHECK, false, true, 02 00 01, 1412c8de"
    })
    void shouldKeepTheHello(Kind kind, boolean primary, boolean essential, String start, String checksum)
            throws MalformedException {
        Hello hello = new Hello(
                kind,
                primary,
                essential,
                7,
                10_000_000_000L,
                A,
                B,
                C,
                new Secret(1, 2),
                new Secret(3, 4),
                IPV4,
                "node",
                bytes("aabb"));
        byte[] wire = bytes("42524144 0200 6400 " + start + " 07000000 10270000" + A_B_C
                + "0100000000000000 0200000000000000 0300000000000000 0400000000000000" + IPV4_HEX
                + "0400 6e6f6465 0200 aabb " + checksum);

        assertThat(hello.encode()).isEqualTo(wire);
        assertThat(Hello.decode(body(wire))).usingRecursiveComparison().isEqualTo(hello);
    }

    static Stream<Arguments> replies() {
        return Stream.of(
                Arguments.of(
                        new Reply(Status.WELCOME, 250_000_000, "node", bytes("aabb")),
                        "1300 00 fa000000 0400 6e6f6465 0200 aabb e236620c"),
                Arguments.of(
                        Reply.ended(new CloseFrame(CloseFrame.TOO_LARGE, A, B, C)),
                        "2600 01 00000000 0000 1900 02" + A_B_C + "87450716"),
                Arguments.of(
                        Reply.challenge(new Secret(A, B)),
                        "1d00 05 00000000 0000 1000 0102030405060708 1112131415161718 5916c1c4"),
                Arguments.of(Reply.refused("no"), "0f00 02 00000000 0000 0200 6e6f 8e7fc140"),
                Arguments.of(Reply.of(Status.BUSY), "0d00 03 00000000 0000 0000 72bb8789"));
    }

    @ParameterizedTest
    @MethodSource("replies")
    void shouldKeepTheReplies(Reply reply, String afterVersion) throws MalformedException {
        byte[] wire = bytes("42524144 0200 " + afterVersion);

        assertThat(reply.encode()).isEqualTo(wire);
        // A heartbeat of 0 is read as the shortest one.
        assertThat(Reply.decode(body(wire)))
                .usingRecursiveComparison()
                .ignoringFields("heartbeatNs")
                .isEqualTo(reply);
    }

    @Test
    void shouldNoticeEveryFlippedBit() {
        byte[] greeting = new Reply(Status.WELCOME, 250_000_000, "node", ADDRESS).encode();
        for (int bit = 0; bit < 8 * greeting.length; bit++) {
            byte[] damaged = greeting.clone();
            damaged[bit / 8] ^= (byte) (1 << bit % 8);

            assertThat(Greeting.checkedFields(damaged)).as("bit %d", bit).isNull();
        }
    }

    @Test
    void shouldProveTheSecretByAnHmacOverBothNonces() throws MalformedException {
        SharedSecret secret = new SharedSecret("text");
        Secret client = new Secret(1, 2);
        Secret server = new Secret(3, 4);
        byte[] invitation = secret.invitation(client, server, ADDRESS);

        assertThat(secret.proof(client, server)).isEqualTo(Secret.of(bytes("91c5914cd2094ed8dfb7fff1040ea3ea")));
        assertThat(invitation)
                .startsWith(bytes("48842b3b33726a309a42dc3ea2ca5db9"))
                .endsWith(ADDRESS);
        assertThat(secret.addressIn(invitation, client, server)).isEqualTo(ListenerAddress.decode(ADDRESS));
        assertThatThrownBy(() -> secret.addressIn(invitation, new Secret(1, 3), server))
                .isInstanceOf(MalformedException.class);
        assertThatThrownBy(() -> secret.addressIn(new byte[3], client, server)).isInstanceOf(MalformedException.class);
    }

    private static byte[] body(byte[] greeting) throws MalformedException {
        byte[] preamble = Arrays.copyOf(greeting, Greeting.PREAMBLE_BYTES);
        assertThat(Greeting.version(preamble)).isEqualTo(2);
        assertThat(Greeting.bodyBytes(preamble)).isEqualTo(greeting.length - preamble.length);
        return Greeting.checkedFields(greeting);
    }

    private static byte[] bytes(String hex) {
        return HexFormat.of().parseHex(hex.replace(" ", ""));
    }
}
