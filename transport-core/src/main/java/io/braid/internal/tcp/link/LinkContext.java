package io.braid.internal.tcp.link;

import io.braid.internal.codec.WireRate;
import io.braid.internal.protocol.LinkOptions;
import io.braid.internal.tcp.io.StreamIoFactory;
import io.braid.internal.tcp.socket.EventLoop;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * What an engine hands to each of its links.
 *
 * @param receivedBytes the bulk data that all links have received
 * @param callerTransfers whether a poll reads and writes the sockets, or only collects results
 * @param onReleased told once of each link that has closed all its streams
 */
public record LinkContext(
        LinkOptions options,
        LocalIdentity identity,
        AtomicLong receivedBytes,
        WireRate wireRate,
        boolean callerTransfers,
        EventLoop mainLoop,
        LinkDialer dialer,
        StreamStarter streams,
        StreamIoFactory io,
        Linger linger,
        Consumer<LinkSide> onReleased) {}
