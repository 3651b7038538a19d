package io.braid.internal.tcp.link;

import io.braid.internal.protocol.LinkIo;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.Secret;

/**
 * What an engine says of itself in its greetings.
 *
 * @param heartbeatNs how often it needs to hear from a peer
 */
public record LocalIdentity(long processId, String hostName, long heartbeatNs) {
    public Greeting.Hello hello(
            Greeting.Kind kind,
            LinkKey link,
            LinkIo.Dial dial,
            Route route,
            long targetProcessId,
            Secret token,
            byte[] attachment) {
        return new Greeting.Hello(
                kind,
                dial.primary(),
                dial.essential(),
                dial.streamId(),
                heartbeatNs,
                targetProcessId,
                processId,
                link.id(),
                token,
                link.secret(),
                route.port().endpoint(),
                hostName,
                attachment);
    }

    public Greeting.Reply welcome(byte[] attachment) {
        return new Greeting.Reply(Greeting.Status.WELCOME, heartbeatNs, hostName, attachment);
    }
}
