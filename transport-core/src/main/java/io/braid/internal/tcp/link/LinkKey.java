package io.braid.internal.tcp.link;

import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.Secret;

/** A link's random id, and the secret that admits connections to it. Both are the same at its two ends. */
public record LinkKey(long id, Secret secret) {
    public static LinkKey of(Greeting.Hello hello) {
        return new LinkKey(hello.linkId(), hello.secret());
    }
}
