package io.braid.internal.nccl;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import org.jspecify.annotations.Nullable;

/** NCCL's listener. */
final class ListenComm extends Resource {
    private final Context owner;
    private final Acceptor acceptor;

    ListenComm(Context owner, Acceptor acceptor) {
        this.owner = owner;
        this.acceptor = acceptor;
    }

    @Nullable
    Comm accept() {
        Channel channel = acceptor.accept();
        return channel == null ? null : Resources.add(new Comm(owner, channel, false));
    }

    @Override
    boolean belongsTo(Context context) {
        return context.equals(owner);
    }

    @Override
    void release() {
        acceptor.close();
    }
}
