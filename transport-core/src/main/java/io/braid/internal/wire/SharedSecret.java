package io.braid.internal.wire;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Arrays;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * The text that a server at a fixed address shares with its clients. Each end proves it by an HMAC over a nonce from
 * each, so a proof is of no use on any other connection. One thread at a time.
 */
public final class SharedSecret {
    private static final String ALGORITHM = "HmacSHA256";
    private static final byte FROM_CLIENT = 'c';
    private static final byte FROM_SERVER = 's';

    private final Mac mac;

    /** The first one in a process loads the JDK's providers, which is no work for an event loop. */
    public SharedSecret(String text) {
        try {
            mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(("braid " + text).getBytes(StandardCharsets.UTF_8), ALGORITHM));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every Java runtime has " + ALGORITHM, e);
        }
    }

    /** The client's answer to a challenge. */
    public Secret proof(Secret clientNonce, Secret serverNonce) {
        return Secret.of(sign(FROM_CLIENT, clientNonce, serverNonce, Greeting.NO_ATTACHMENT));
    }

    /** The attachment of the server's welcome: its own proof, then its listener's address, which that covers. */
    public byte[] invitation(Secret clientNonce, Secret serverNonce, byte[] address) {
        return ByteBuffer.allocate(Secret.BYTES + address.length)
                .put(sign(FROM_SERVER, clientNonce, serverNonce, address))
                .put(address)
                .array();
    }

    /**
     * The listener's address in an invitation.
     *
     * @throws MalformedException if it was not made with this secret for these nonces
     */
    public ListenerAddress addressIn(byte[] invitation, Secret clientNonce, Secret serverNonce)
            throws MalformedException {
        byte[] address = Arrays.copyOfRange(invitation, Math.min(Secret.BYTES, invitation.length), invitation.length);
        if (!MessageDigest.isEqual(invitation, invitation(clientNonce, serverNonce, address))) {
            throw new MalformedException("a welcome that does not prove the secret");
        }
        return ListenerAddress.decode(address);
    }

    private byte[] sign(byte from, Secret clientNonce, Secret serverNonce, byte[] rest) {
        mac.update(from);
        mac.update(clientNonce.toBytes());
        mac.update(serverNonce.toBytes());
        return Arrays.copyOf(mac.doFinal(rest), Secret.BYTES);
    }
}
