package io.braid.internal.backend;

import io.braid.UsageException;
import io.braid.internal.config.BackendOptions.Kind;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * What a link's greeting says about backends. An end that will use TCP whatever the peer has makes no offer.
 *
 * <pre>
 * offer    | version (1) | BRAID_BACKEND: 'a'uto, 'u'cx or a'e'ron (1) | address for the control link back |
 * answer   | 1 |                         both ends go on to a handshake over the link
 *          | 0 | the reason, in UTF-8 |  the link stays on TCP
 * </pre>
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Offer(Kind kind, byte[] returnAddress) {
    private static final byte VERSION = 1;
    private static final int MAX_REASON_CHARS = 1500;

    public byte[] encode() {
        byte[] bytes = new byte[2 + returnAddress.length];
        bytes[0] = VERSION;
        bytes[1] = (byte) (kind == Kind.UCX ? 'u' : kind == Kind.AERON ? 'e' : 'a');
        System.arraycopy(returnAddress, 0, bytes, 2, returnAddress.length);
        return bytes;
    }

    /** No offer reads as one of TCP. */
    static Offer decode(byte[] bytes) {
        if (bytes.length == 0) {
            return new Offer(Kind.TCP, bytes);
        }
        int kindIndex = bytes.length < 2 || bytes[0] != VERSION ? -1 : "aue".indexOf(bytes[1]);
        if (kindIndex < 0) {
            throw new UsageException(
                    "the connecting end offers a backend that the listening end does not know: run one release of"
                            + " Braid on every rank");
        }
        Kind[] kinds = {Kind.AUTO, Kind.UCX, Kind.AERON};
        return new Offer(kinds[kindIndex], Arrays.copyOfRange(bytes, 2, bytes.length));
    }

    /** As much of a reason as is sent to a peer. */
    public static String shorten(String reason) {
        return reason.length() <= MAX_REASON_CHARS ? reason : reason.substring(0, MAX_REASON_CHARS) + "...";
    }

    static byte[] accepted() {
        return new byte[] {1};
    }

    static byte[] declined(String reason) {
        return ("\0" + shorten(reason)).getBytes(StandardCharsets.UTF_8);
    }

    public static boolean isAccepted(byte[] answer) {
        return answer.length > 0 && answer[0] == 1;
    }

    public static String reasonIn(byte[] answer) {
        return answer.length < 2
                ? "it gave no reason"
                : new String(answer, 1, answer.length - 1, StandardCharsets.UTF_8);
    }
}
