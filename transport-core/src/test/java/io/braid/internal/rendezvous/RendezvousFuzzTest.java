package io.braid.internal.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.braid.BraidException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.wire.MalformedException;
import io.braid.internal.wire.Secret;
import io.braid.internal.wire.SharedSecret;
import io.braid.testing.Fuzzing;
import io.braid.testing.Repeats;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RendezvousFuzzTest {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    @Test
    void shouldAcceptOrRefuseAnyMessageAndNeverBreak(@TempDir Path scratch) throws Exception {
        List<byte[]> seeds = List.of(
                bytes(new JoinRequest(1, 2, 1000, LOOPBACK, LOOPBACK).toMessage()),
                bytes(new RendezvousMessage(RendezvousMessage.Kind.LOST, 3, List.of("rank 3 was lost", ""))),
                new SharedSecret("another").invitation(Target.NONCE, Target.NONCE, new byte[54]),
                Target.OWN.toText().getBytes(UTF_8),
                RankInfo.of(1, 2, "::1", new byte[50], "terms").toText().getBytes(UTF_8),
                "tcp://[::1]:29400".getBytes(UTF_8),
                "gpu[01-04,7],login".getBytes(UTF_8));
        Fuzzing.run(Target.class, Repeats.of(20_000), scratch, seeds);
    }

    private static byte[] bytes(RendezvousMessage message) {
        ByteBuffer encoded = message.encode();
        byte[] bytes = new byte[encoded.remaining()];
        encoded.get(bytes);
        return bytes;
    }

    /** Offers the input to every parser. Each may refuse it in its declared way, and in no other. */
    public static final class Target {
        static final SharedSecret SECRET = new SharedSecret("sesame");
        static final Secret NONCE = new Secret(1, 2);
        static final RankInfo OWN = RankInfo.of(0, 2, "127.0.0.1", new byte[50], "terms");

        private interface Parser {
            void run() throws MalformedException;
        }

        private Target() {}

        public static void fuzzerTestOneInput(byte[] input) {
            String text = new String(input, UTF_8);
            offer(() ->
                    require(SECRET.addressIn(input, NONCE, NONCE) == null, "a server was trusted without the secret"));
            offer(() -> frame(input));
            offer(() -> OWN.sortedWith(List.of(text, OWN.toText())).forEach(RankInfo::toMember));
            offer(() -> require(HostPort.parse("X", text).port() <= 65_535, "no such port"));
            offer(() -> require(Job.firstHost(text).length() <= text.length(), "a host name grew"));
        }

        private static void frame(byte[] input) {
            ByteBuffer header = ByteBuffer.wrap(Arrays.copyOf(input, RendezvousMessage.HEADER_BYTES));
            int length = RendezvousMessage.bodyBytes(header, 1);
            require(length <= 4 + RendezvousMessage.MAX_TEXT_BYTES, "a length from the wire is unbounded");
            byte[] body = Arrays.copyOfRange(input, Math.min(input.length, header.limit()), header.limit() + length);
            RendezvousMessage message = RendezvousMessage.decode(header, ByteBuffer.wrap(body));
            requireOneLine(message.toException().getMessage());
            JoinRequest request = JoinRequest.of(message);
            require(request.rank() > 0 && request.rank() < request.size(), "no such rank");
        }

        private static void offer(Parser parser) {
            try {
                parser.run();
            } catch (MalformedException | BraidException refusal) {
                requireOneLine(refusal.getMessage());
            }
        }

        private static void requireOneLine(String message) {
            require(message.chars().noneMatch(Character::isISOControl), "a message could forge a log line");
        }

        private static void require(boolean holds, String otherwise) {
            if (!holds) {
                throw new AssertionError(otherwise);
            }
        }
    }
}
