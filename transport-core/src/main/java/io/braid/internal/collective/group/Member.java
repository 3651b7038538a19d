package io.braid.internal.collective.group;

import java.util.Base64;

/**
 * A process of a group.
 *
 * @param host the same word on processes that share a host
 * @param address of its links
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
public record Member(String host, byte[] address) {
    static Member parse(String text) {
        String[] words = text.split(" ", -1);
        return new Member(words[0], Base64.getDecoder().decode(words[1]));
    }

    String toText() {
        return host + " " + Base64.getEncoder().encodeToString(address);
    }
}
