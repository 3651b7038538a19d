package io.braid.internal.rendezvous;

import io.braid.BraidException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.HexFormat;

/**
 * What a rank tells rank 0 when it arrives.
 *
 * @param remainingMs how much longer it will wait
 * @param dialled the address by which it reached rank 0
 * @param own its address on the route there
 */
record JoinRequest(int rank, int size, long remainingMs, InetAddress dialled, InetAddress own) {
    static JoinRequest of(RendezvousMessage message) {
        String[] words = message.texts().get(0).split(" ", -1);
        if (message.kind() != RendezvousMessage.Kind.JOIN
                || words.length != 4
                || !words[0].matches("[0-9]{1,5}")
                || !words[1].matches("[0-9]{1,13}")
                || message.rank() < 1
                || message.rank() >= Integer.parseInt(words[0])) {
            throw new BraidException("it did not say which rank it is");
        }
        return new JoinRequest(
                message.rank(),
                Integer.parseInt(words[0]),
                Long.parseLong(words[1]),
                parseAddress(words[2]),
                parseAddress(words[3]));
    }

    RendezvousMessage toMessage() {
        return RendezvousMessage.of(
                RendezvousMessage.Kind.JOIN, rank, size + " " + remainingMs + " " + text(dialled) + " " + text(own));
    }

    /** In hexadecimal, which no resolver is asked about. */
    static String text(InetAddress address) {
        return HexFormat.of().formatHex(address.getAddress());
    }

    static InetAddress parseAddress(String text) {
        try {
            return InetAddress.getByAddress(HexFormat.of().parseHex(text));
        } catch (UnknownHostException | IllegalArgumentException e) {
            throw new BraidException("it sent something else than an address", e);
        }
    }
}
