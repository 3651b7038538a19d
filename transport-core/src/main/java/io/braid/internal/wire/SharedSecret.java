package io.braid.internal.wire;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;

/** The text that a server at a fixed address shares with its clients. Only hashes of it are sent. */
public final class SharedSecret {
    private static final byte FROM_CLIENT = 'c';
    private static final byte FROM_SERVER = 's';

    private final byte[] text;

    public SharedSecret(String text) {
        this.text = text.getBytes(StandardCharsets.UTF_8);
    }

    /** What a client shows, with the nonce of its attempt. */
    public Secret token(Secret nonce) {
        return Secret.of(hash(FROM_CLIENT, nonce));
    }

    /** The attachment of the server's welcome: its proof for the client's nonce, then its listener's address. */
    public byte[] invitation(Secret nonce, byte[] address) {
        return ByteBuffer.allocate(Secret.BYTES + address.length)
                .put(hash(FROM_SERVER, nonce))
                .put(address)
                .array();
    }

    /**
     * The listener's address in an invitation.
     *
     * @throws MalformedException if it was not made with this secret for this nonce
     */
    public ListenerAddress addressIn(byte[] invitation, Secret nonce) throws MalformedException {
        if (invitation.length < Secret.BYTES
                || !MessageDigest.isEqual(Arrays.copyOf(invitation, Secret.BYTES), hash(FROM_SERVER, nonce))) {
            throw new MalformedException("a welcome that does not prove the secret");
        }
        return ListenerAddress.decode(Arrays.copyOfRange(invitation, Secret.BYTES, invitation.length));
    }

    private byte[] hash(byte from, Secret nonce) {
        ByteBuffer prefix = ByteBuffer.allocate(1 + Secret.BYTES).put(from);
        nonce.put(prefix);
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            digest.update(prefix.flip());
            return Arrays.copyOf(digest.digest(text), Secret.BYTES);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java runtime has SHA-256", e);
        }
    }
}
