package io.braid.internal.nccl;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import org.jspecify.annotations.Nullable;

/** NCCL's listener. */
final class ListenComm extends Resource {
    private final PluginContext owner;
    private final Acceptor acceptor;

    ListenComm(PluginContext owner, Acceptor acceptor) {
        this.owner = owner;
        this.acceptor = acceptor;
    }

    @Nullable
    Comm accept() {
        Channel channel = acceptor.accept();
        return channel == null ? null : ResourceTable.add(new Comm(owner, channel, false));
    }

    @Override
    long contextId() {
        return owner.id();
    }

    @Override
    void release() {
        acceptor.close();
    }
}
