package io.braid;

import static io.braid.internal.util.Exceptions.notNull;

import io.braid.internal.wire.ListenerAddress;
import java.util.Arrays;
import java.util.Base64;

/**
 * Where a {@link Listener} can be reached. It holds the token that admits a link, so treat it as a secret, and get it
 * to the peer by any means: as at most 128 bytes, or as one word of text.
 */
public final class Address {
    private static final int MAX_BYTES = 128;

    private final byte[] bytes;

    private Address(byte[] bytes) {
        this.bytes = bytes;
    }

    /**
     * The reverse of {@link #toBytes}. {@link Transport#connect} checks the content.
     *
     * @throws UsageException if there are more than 128 bytes
     */
    public static Address fromBytes(byte[] bytes) {
        if (notNull(bytes, "the address").length > MAX_BYTES) {
            throw new UsageException("an address has at most " + MAX_BYTES + " bytes, and this one has " + bytes.length
                    + ": pass what Address.toBytes() returned");
        }
        return new Address(bytes.clone());
    }

    /**
     * The reverse of {@link #toText}.
     *
     * @throws UsageException if the text is no address, is damaged, or is from a release with another wire version
     */
    public static Address fromText(String text) {
        byte[] bytes;
        try {
            bytes = Base64.getUrlDecoder().decode(notNull(text, "the address").strip());
        } catch (IllegalArgumentException e) {
            throw notAnAddress(String.valueOf(e.getMessage()));
        }
        if (!ListenerAddress.hasMagic(bytes)) {
            throw notAnAddress(bytes.length == 0 ? "it is empty" : "it does not start like one");
        }
        ListenerAddress.decode(bytes);
        return fromBytes(bytes);
    }

    private static UsageException notAnAddress(String reason) {
        return new UsageException(
                "the text is not a Braid address (" + reason + "): pass what Address.toText() returned");
    }

    /** The address as bytes. */
    public byte[] toBytes() {
        return bytes.clone();
    }

    /** The address as letters, digits, '-' and '_'. */
    public String toText() {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Address address && Arrays.equals(bytes, address.bytes);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bytes);
    }

    /** Leaves the token out, so that it is safe to log. */
    @Override
    public String toString() {
        return "Address[" + bytes.length + " bytes]";
    }
}
