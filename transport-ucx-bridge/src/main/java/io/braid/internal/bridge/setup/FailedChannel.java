package io.braid.internal.bridge.setup;

import io.braid.BraidException;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.Wakeup;

/** The receiving end of a link that failed while it was set up. As on TCP, it is accepted and then fails on use. */
record FailedChannel(String peer, BraidException failure) implements Channel {
    @Override
    public boolean isConnected() {
        throw failure;
    }

    @Override
    public void post(long address, long sizeBytes) {
        throw failure;
    }

    @Override
    public long poll() {
        throw failure;
    }

    @Override
    public void signalOnProgress(Wakeup waiter) {
        waiter.signal();
    }

    @Override
    public void deregister(long address, long sizeBytes) {}

    @Override
    public void keepReachable(Object owner) {}

    @Override
    public void labelPeer(String label, LinkRole role) {}

    @Override
    public void close() {}
}
