package io.braid.internal.nccl;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Log;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one init opened: one rank of one communicator. NCCL never closes a listener or a pending connect that it gave
 * up on, so those go after their context's finalize. But in NCCL 2.28.3 a communicator that was split off goes on using
 * its parent's context and comms, and nothing tells it from others. So they stay while any younger context is open.
 */
final class PluginContext extends Resource {
    private final Engine engine;

    PluginContext(Engine engine) {
        super(0);
        this.engine = engine;
    }

    ListenComm listen(int deviceIndex, long handleAddress) {
        Acceptor acceptor = engine.listen(checked(deviceIndex));
        ConnectHandle.write(handleAddress, acceptor.address());
        return ResourceTable.add(new ListenComm(id(), acceptor));
    }

    CollListener listenForCollNet(Config config, int deviceIndex, long handleAddress) {
        return ResourceTable.add(
                new CollListener(id(), engine.fixedAddresses(), config, checked(deviceIndex), handleAddress));
    }

    /** Null until the peer has admitted the link. NCCL then calls again, in a busy loop, with the same handle. */
    @Nullable
    Comm connect(int deviceIndex, long handleAddress) {
        Comm comm = ResourceTable.find(ConnectHandle.pendingId(handleAddress)) instanceof Comm pending
                ? pending
                : dial(deviceIndex, handleAddress);
        try {
            if (!comm.isConnected()) {
                return null;
            }
        } catch (RuntimeException e) {
            comm.close();
            ConnectHandle.setPendingId(handleAddress, 0);
            throw e;
        }
        ConnectHandle.setPendingId(handleAddress, 0);
        return comm;
    }

    @Override
    void release() {
        List<Resource> abandoned = ResourceTable.abandoned();
        for (Resource resource : abandoned) {
            resource.close();
        }
        if (!abandoned.isEmpty()) {
            Log.debug("comms and listeners that a communicator left open, and are now closed: " + abandoned.size());
        }
    }

    private Comm dial(int deviceIndex, long handleAddress) {
        Channel channel = engine.connect(checked(deviceIndex), ConnectHandle.address(handleAddress));
        Comm comm = ResourceTable.add(new Comm(id(), channel, true));
        ConnectHandle.setPendingId(handleAddress, comm.id());
        return comm;
    }

    private int checked(int deviceIndex) {
        int count = engine.devices().size();
        if (deviceIndex < 0 || deviceIndex >= count) {
            throw new UsageException("there is no device " + deviceIndex + ": use 0 to " + (count - 1));
        }
        return deviceIndex;
    }
}
