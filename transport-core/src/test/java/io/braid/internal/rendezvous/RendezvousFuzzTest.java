package io.braid.internal.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.braid.UsageException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.testing.Fuzzing;
import java.net.ProtocolException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RendezvousFuzzTest {
    @Test
    void shouldAcceptOrRefuseAnyMessageAndNeverBreak(@TempDir Path scratch) throws Exception {
        List<byte[]> seeds = List.of(
                Target.CHALLENGE,
                new RendezvousHandshake("another").claim(Target.CHALLENGE, new RendezvousHandshake.Claim(1, 2, 1000)),
                RendezvousMessage.encode(
                        List.of(new RendezvousMessage(RendezvousMessage.Kind.LOST, 3, "rank 3 was lost"))),
                Target.OWN.toText().getBytes(UTF_8),
                RankInfo.of(1, 2, "::1", new byte[50], "terms").toText().getBytes(UTF_8),
                "tcp://[::1]:29400".getBytes(UTF_8),
                "gpu[01-04,7],login".getBytes(UTF_8));
        Fuzzing.run(Target.class, 20_000, scratch, seeds);
    }

    /** Offers the input to every parser. Each may refuse it in its declared way, and in no other. */
    public static final class Target {
        static final RendezvousHandshake HANDSHAKE = new RendezvousHandshake("sesame");
        static final byte[] CHALLENGE = HANDSHAKE.challenge();
        static final RankInfo OWN = RankInfo.of(0, 2, "127.0.0.1", new byte[50], "terms");

        private interface Parser {
            void run() throws ProtocolException;
        }

        private Target() {}

        public static void fuzzerTestOneInput(byte[] input) {
            String text = new String(input, UTF_8);
            offer(() -> HANDSHAKE.claim(
                    Arrays.copyOf(input, RendezvousHandshake.CHALLENGE_BYTES), new RendezvousHandshake.Claim(1, 2, 0)));
            offer(() -> require(
                    HANDSHAKE.verify(CHALLENGE, Arrays.copyOf(input, RendezvousHandshake.CLAIM_BYTES)) == null,
                    "a claim was admitted without the secret"));
            offer(() -> frame(input));
            offer(() -> OWN.sortedWith(List.of(text, OWN.toText())).forEach(RankInfo::addressBytes));
            offer(() -> require(HostPort.parse("X", text).port() <= 65_535, "no such port"));
            offer(() -> require(Job.firstHost(text).length() <= text.length(), "a host name grew"));
        }

        private static void frame(byte[] input) throws ProtocolException {
            byte[] header = Arrays.copyOf(input, RendezvousMessage.HEADER_BYTES);
            int length = RendezvousMessage.textBytes(header);
            require(length <= RendezvousMessage.MAX_TEXT_BYTES, "a length from the wire is unbounded");
            byte[] body = Arrays.copyOfRange(input, Math.min(input.length, header.length), header.length + length);
            requireOneLine(RendezvousMessage.decode(header, body).toException().getMessage());
        }

        private static void offer(Parser parser) {
            try {
                parser.run();
            } catch (ProtocolException | UsageException refusal) {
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
