package io.braid.internal.rendezvous;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * How both ends of a rendezvous connection show that they know the job's secret, without sending it. The messages have
 * fixed sizes, so nothing that an unknown client sends decides how much is read. Numbers are big-endian.
 *
 * <pre>
 * challenge, from rank 0:  | magic 8 | nonce 16 |
 * claim, to rank 0:        | magic 8 | nonce 16 | rank 4 | size 4 | time left in ms 8 | proof 32 |
 * verdict, from rank 0:    | proof 32 |   all zeros for a refusal
 * </pre>
 *
 * A proof is the HMAC-SHA256 of the challenge and the claim up to its proof; the verdict's also covers that proof.
 */
final class RendezvousHandshake {
    static final int CHALLENGE_BYTES = 24;
    static final int CLAIM_BYTES = 72;
    static final int VERDICT_BYTES = 32;

    /** "BraidRv", and the version. */
    private static final long MAGIC = 0x42_72_61_69_64_52_76_01L;

    private static final int SIGNED_BYTES = CLAIM_BYTES - VERDICT_BYTES;
    private static final String ALGORITHM = "HmacSHA256";

    /** @param remainingMs how much longer the rank will wait */
    record Claim(int rank, int size, long remainingMs) {}

    private final SecureRandom random = new SecureRandom();
    private final Mac mac;

    RendezvousHandshake(String secret) {
        try {
            mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(("braid " + secret).getBytes(StandardCharsets.UTF_8), ALGORITHM));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every Java runtime has " + ALGORITHM, e);
        }
    }

    byte[] challenge() {
        return opening(CHALLENGE_BYTES).array();
    }

    /** @throws ProtocolException if the challenge is not from this version of Braid */
    @SuppressWarnings("ByteBufferBackingArray") // The buffer is one that opening() allocated.
    byte[] claim(byte[] challenge, Claim claim) throws ProtocolException {
        checkMagic(challenge);
        ByteBuffer bytes =
                opening(CLAIM_BYTES).putInt(claim.rank).putInt(claim.size).putLong(claim.remainingMs);
        return bytes.put(proof(challenge, bytes.array(), SIGNED_BYTES)).array();
    }

    /**
     * The claim, or null if it was made with another secret.
     *
     * @throws ProtocolException if it is no claim at all
     */
    @Nullable
    Claim verify(byte[] challenge, byte[] claim) throws ProtocolException {
        checkMagic(claim);
        ByteBuffer bytes = ByteBuffer.wrap(claim).position(CHALLENGE_BYTES);
        Claim claimed = new Claim(bytes.getInt(), bytes.getInt(), bytes.getLong());
        byte[] proof = new byte[VERDICT_BYTES];
        bytes.get(proof);
        if (!MessageDigest.isEqual(proof, proof(challenge, claim, SIGNED_BYTES))) {
            return null;
        }
        if (claimed.rank < 1 || claimed.rank >= claimed.size || claimed.remainingMs < 0) {
            throw new ProtocolException("it claims to be rank " + claimed.rank + " of " + claimed.size);
        }
        return claimed;
    }

    /** The verdict that admits a claim. */
    byte[] admission(byte[] challenge, byte[] claim) {
        return proof(challenge, claim, CLAIM_BYTES);
    }

    private ByteBuffer opening(int sizeBytes) {
        byte[] nonce = new byte[CHALLENGE_BYTES - Long.BYTES];
        random.nextBytes(nonce);
        return ByteBuffer.allocate(sizeBytes).putLong(MAGIC).put(nonce);
    }

    private byte[] proof(byte[] challenge, byte[] claim, int claimBytes) {
        mac.update(challenge);
        mac.update(claim, 0, claimBytes);
        return mac.doFinal();
    }

    private static void checkMagic(byte[] message) throws ProtocolException {
        long magic = ByteBuffer.wrap(message).getLong();
        if (magic != MAGIC) {
            throw new ProtocolException(
                    magic >>> 8 == MAGIC >>> 8 ? "it is another release of Braid" : "it is not a Braid rendezvous");
        }
    }
}
