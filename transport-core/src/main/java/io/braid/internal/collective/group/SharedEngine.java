package io.braid.internal.collective.group;

import io.braid.internal.spi.Engine;

/** The engine of a group and of those that are made from it. The last of them to close closes it. */
final class SharedEngine {
    final Engine engine;
    private int users = 1;

    SharedEngine(Engine engine) {
        this.engine = engine;
    }

    synchronized void retain() {
        users++;
    }

    /** @param closeOwnLinks run if the engine lives on; its own close is quicker, as it lingers once for all links */
    void release(Runnable closeOwnLinks) {
        boolean last;
        synchronized (this) {
            last = --users == 0;
        }
        if (last) {
            engine.close();
        } else {
            closeOwnLinks.run();
        }
    }
}
