package io.braid.internal.nccl;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import org.jspecify.annotations.Nullable;

/** NCCL's listener. */
final class ListenComm extends Resource {
    private final Acceptor acceptor;

    ListenComm(long contextId, Acceptor acceptor) {
        super(contextId);
        this.acceptor = acceptor;
    }

    @Nullable
    Comm accept() {
        Channel channel = acceptor.accept();
        return channel == null ? null : ResourceTable.add(new Comm(contextId(), channel, false));
    }

    @Override
    void release() {
        acceptor.close();
    }
}
