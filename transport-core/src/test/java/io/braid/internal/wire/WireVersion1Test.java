package io.braid.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.Address;
import io.braid.internal.util.Memory;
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

/** The bytes that release 0.1.0 sends and expects, with a space between two fields. They never change. */
class WireVersion1Test {
    private static final long A = 0x0102030405060708L;
    private static final long B = 0x1112131415161718L;
    private static final long C = 0x2122232425262728L;
    private static final String A_B_C = " 0807060504030201 1817161514131211 2827262524232221 ";

    private static final Endpoint IPV4 = new Endpoint(bytes("7f000001"), 40_000);
    private static final String IPV4_HEX = " 04 7f000001000000000000000000000000 409c ";
    private static final Endpoint IPV6 = new Endpoint(bytes("00000000000000000000000000000001"), 65_535);
    private static final String IPV6_HEX = " 10 00000000000000000000000000000001 ffff ";

    private static final byte[] ADDRESS = bytes("42524441 0100 02" + A_B_C + IPV4_HEX + IPV6_HEX + "aecb2c7b");

    @Test
    void shouldKeepTheAddress() {
        ListenerAddress address = new ListenerAddress(A, new Secret(B, C), List.of(IPV4, IPV6));

        assertThat(address.encode()).isEqualTo(ADDRESS);
        assertThat(ListenerAddress.decode(ADDRESS)).isEqualTo(address);
    }

    @Test
    void shouldKeepTheTextOfAnAddress() {
        String text =
                "QlJEQQEAAggHBgUEAwIBGBcWFRQTEhEoJyYlJCMiIQR_AAABAAAAAAAAAAAAAAAAQJwQAAAAAAAAAAAAAAAAAAAAAf__rsssew";

        assertThat(Address.fromBytes(ADDRESS).toText()).isEqualTo(text);
        assertThat(Address.fromText(text).toBytes()).isEqualTo(ADDRESS);
    }

    @ParameterizedTest
    @CsvSource({"OPEN, true, true, 00 01 01", "JOIN, true, false, 01 01 00", "CHECK, false, true, 02 00 01"})
    void shouldKeepTheHello(Kind kind, boolean primary, boolean essential, String start) throws MalformedException {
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
        byte[] wire = bytes("42524144 0100 6000 " + start + " 07000000 10270000" + A_B_C
                + "0100000000000000 0200000000000000 0300000000000000 0400000000000000" + IPV4_HEX
                + "0400 6e6f6465 0200 aabb");

        assertThat(hello.encode()).isEqualTo(wire);
        assertThat(Hello.decode(body(wire))).usingRecursiveComparison().isEqualTo(hello);
    }

    static Stream<Arguments> replies() {
        return Stream.of(
                Arguments.of(
                        new Reply(Status.WELCOME, 250_000_000, "node", bytes("aabb")),
                        "0f00 00 fa000000 0400 6e6f6465 0200 aabb"),
                Arguments.of(
                        Reply.ended(new CloseFrame(CloseFrame.TOO_LARGE, A, B, C)),
                        "2200 01 00000000 0000 1900 02" + A_B_C),
                Arguments.of(Reply.refused("no"), "0b00 02 00000000 0000 0200 6e6f"),
                Arguments.of(Reply.of(Status.BUSY), "0900 03 00000000 0000 0000"));
    }

    @ParameterizedTest
    @MethodSource("replies")
    void shouldKeepTheReplies(Reply reply, String afterVersion) throws MalformedException {
        byte[] wire = bytes("42524144 0100 " + afterVersion);

        assertThat(reply.encode()).isEqualTo(wire);
        // A heartbeat of 0 is read as the shortest one.
        assertThat(Reply.decode(body(wire)))
                .usingRecursiveComparison()
                .ignoringFields("heartbeatNs")
                .isEqualTo(reply);
    }

    static Stream<Arguments> frames() {
        return Stream.of(
                Arguments.of(FrameHeader.DATA, FrameHeader.ACK_NOW, 0x010203, "01 01 0000 03020100"),
                Arguments.of(FrameHeader.DATA, FrameHeader.INLINE, 8, "01 02 0000 08000000"),
                Arguments.of(FrameHeader.DATA, FrameHeader.SEALED, 16 << 20, "01 04 0000 00000001"),
                Arguments.of(FrameHeader.SEAL, 0, 0, "02 00 0000 00000000"),
                Arguments.of(FrameHeader.LEASE, 0, 0, "08 00 0000 00000000"),
                Arguments.of(FrameHeader.ACK, FrameHeader.OFFERS_LEASE, 0x010203, "05 01 0000 03020100"),
                Arguments.of(FrameHeader.PING, 0, 0, "03 00 0000 00000000"),
                Arguments.of(FrameHeader.RETIRE, 0, 0, "04 00 0000 00000000"),
                Arguments.of(FrameHeader.ACK, 0, 0, "05 00 0000 00000000"),
                Arguments.of(FrameHeader.RETIRED, FrameHeader.UNKNOWN, 0, "06 01 0000 00000000"),
                Arguments.of(FrameHeader.CLOSE, CloseFrame.CLOSED, 0, "07 00 0000 00000000"),
                Arguments.of(FrameHeader.CLOSE, CloseFrame.FAILED, 0, "07 01 0000 00000000"),
                Arguments.of(FrameHeader.CLOSE, CloseFrame.TOO_LARGE, 0, "07 02 0000 00000000"));
    }

    @ParameterizedTest
    @MethodSource("frames")
    void shouldKeepTheFrameHeader(int type, int flags, int length, String start) {
        byte[] written = new byte[FrameHeader.HEADER_BYTES];
        long header = Memory.allocate(written.length);
        try {
            FrameHeader.put(header, type, flags, length, A, B, C);
            for (int i = 0; i < written.length; i++) {
                written[i] = Memory.getByte(header + i);
            }

            assertThat(written).isEqualTo(bytes(start + A_B_C));
            assertThat(FrameHeader.type(header)).isEqualTo(type);
            assertThat(FrameHeader.flags(header)).isEqualTo(flags);
            assertThat(FrameHeader.length(header)).isEqualTo(length);
            assertThat(List.of(FrameHeader.a(header), FrameHeader.b(header), FrameHeader.c(header)))
                    .containsExactly(A, B, C);
        } finally {
            Memory.free(header);
        }
    }

    /** A peer uses these to the full, and fails a link that exceeds them. */
    @Test
    void shouldKeepTheLimitsThatBothEndsAssume() {
        assertThat(FrameHeader.MAX_CHUNK_BYTES).isEqualTo(16 << 20);
        assertThat(FrameHeader.MAX_INLINE_BYTES).isEqualTo(2 << 20);
        assertThat(FrameHeader.MAX_PADDING_BYTES).isEqualTo(64 << 10);
        assertThat(FrameHeader.CREDIT_BYTES).isEqualTo(16 << 20);
        assertThat(FrameHeader.CREDIT_MESSAGES).isEqualTo(256);
    }

    private static byte[] body(byte[] greeting) throws MalformedException {
        byte[] preamble = Arrays.copyOf(greeting, Greeting.PREAMBLE_BYTES);
        assertThat(Greeting.version(preamble)).isEqualTo(1);
        assertThat(Greeting.bodyBytes(preamble)).isEqualTo(greeting.length - preamble.length);
        return Arrays.copyOfRange(greeting, preamble.length, greeting.length);
    }

    private static byte[] bytes(String hex) {
        return HexFormat.of().parseHex(hex.replace(" ", ""));
    }
}
