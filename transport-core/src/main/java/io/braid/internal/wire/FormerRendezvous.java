package io.braid.internal.wire;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * The first release's rendezvous had a handshake of its own, in which rank 0 spoke first: "BraidRv", the version 1 and
 * 16 random bytes. This is just enough of it for its ranks and today's to refuse each other clearly.
 */
public final class FormerRendezvous {
    /** Its ranks wait 5 s for rank 0 to speak. */
    public static final long NOTICE_AFTER_NS = 3_000_000_000L;

    private static final byte[] CHALLENGE = "BraidRv\1".getBytes(StandardCharsets.US_ASCII);
    private static final byte[] NOTICE = "BraidRv\2".getBytes(StandardCharsets.US_ASCII);
    private static final int CHALLENGE_BYTES = 24;

    private FormerRendezvous() {}

    /** A challenge of another version, for a client that says nothing. */
    public static byte[] notice() {
        return Arrays.copyOf(NOTICE, CHALLENGE_BYTES);
    }

    public static boolean isChallenge(byte[] preamble) {
        return Arrays.equals(preamble, CHALLENGE);
    }

    public static boolean isNotice(byte[] preamble) {
        return Arrays.equals(preamble, NOTICE);
    }
}
