package io.braid.internal.nccl;

import io.braid.BraidException;
import io.braid.internal.util.Log;

/**
 * What the C shim calls; jni_bridge.h describes the results. Pointers arrive as addresses, and NCCL's contexts,
 * listeners, comms and requests as the ids of {@link ResourceTable}.
 */
final class JniEntryPoints {
    private JniEntryPoints() {}

    /** @param environment C's variables, each followed by a zero byte */
    static long init(byte[] environment, boolean finalizedLater, boolean sharedJvm) {
        try {
            return PluginLifecycle.init(environment, finalizedLater, sharedJvm).id();
        } catch (BraidException e) {
            NativeMethods.logStartFailure(String.valueOf(e.getMessage()));
            return ResultCodes.of(e);
        }
    }

    static long exit() {
        PluginLifecycle.flush();
        return ResultCodes.NOTHING;
    }

    static long listen(long contextId, int deviceIndex, long handleAddress) {
        try {
            return PluginLifecycle.awaitContext(contextId)
                    .listen(deviceIndex, handleAddress)
                    .id();
        } catch (RuntimeException e) {
            return ResultCodes.warn("listen", e);
        }
    }

    static long connect(long contextId, int deviceIndex, long handleAddress) {
        try {
            return ResultCodes.idOrNothing(
                    PluginLifecycle.awaitContext(contextId).connect(deviceIndex, handleAddress));
        } catch (RuntimeException e) {
            return ResultCodes.warn("connect", e);
        }
    }

    static long accept(long listenerId) {
        try {
            return ResourceTable.find(listenerId) instanceof ListenComm listener
                    ? ResultCodes.idOrNothing(listener.accept())
                    : unknown("accept");
        } catch (RuntimeException e) {
            return ResultCodes.warn("accept", e);
        }
    }

    static long register(long commId, long address, long sizeBytes, int memoryKind) {
        try {
            return ResourceTable.find(commId) instanceof Comm comm
                    ? comm.register(address, sizeBytes, memoryKind)
                    : unknown("regMr");
        } catch (RuntimeException e) {
            return ResultCodes.warn("regMr", e);
        }
    }

    /** Never fails, since NCCL would skip the teardown of its remaining connections. */
    static long deregister(long commId, long regionId) {
        if (ResourceTable.find(commId) instanceof Comm comm) {
            comm.deregister(regionId);
        }
        return ResultCodes.NOTHING;
    }

    static long send(long commId, long address, long sizeBytes) {
        return ResourceTable.find(commId) instanceof Comm comm && comm.sending
                ? comm.post(address, sizeBytes, false)
                : unknown("isend");
    }

    static long receive(long commId, int bufferCount, long address, long sizeBytes, boolean watched) {
        if (bufferCount != 1) {
            Log.warn("irecv was given " + bufferCount + " buffers, and maxRecvs is 1");
            return ResultCodes.INVALID_ARGUMENT;
        }
        return ResourceTable.find(commId) instanceof Comm comm && !comm.sending
                ? comm.post(address, sizeBytes, watched)
                : unknown("irecv");
    }

    static long test(long requestId) {
        return ResourceTable.find(requestId) instanceof Comm comm ? comm.test(requestId) : unknown("test");
    }

    /** Closes a comm, a listener or a context. NCCL closes some twice. */
    static long close(long id) {
        Resource resource = ResourceTable.find(id);
        if (resource != null) {
            resource.close();
        }
        return ResultCodes.NOTHING;
    }

    static long collListen(int deviceIndex, long handleAddress) {
        try {
            return PluginLifecycle.awaitContext(0)
                    .listenForCollNet(PluginLifecycle.settings(), deviceIndex, handleAddress)
                    .id();
        } catch (RuntimeException e) {
            return ResultCodes.warn("CollNet's listen", e);
        }
    }

    /** The listener is used up either way, and NCCL does not close it after an error. */
    static long collConnect(long listenerId, long handlesAddress, int size, int rank) {
        if (!(ResourceTable.find(listenerId) instanceof CollListener listener)) {
            return unknown("CollNet's connect");
        }
        try {
            return ResultCodes.idOrNothing(listener.connect(handlesAddress, size, rank));
        } catch (RuntimeException e) {
            return ResultCodes.warn("CollNet's connect", e);
        } finally {
            listener.close();
        }
    }

    static long collDeregister(long commId) {
        if (ResourceTable.find(commId) instanceof CollComm comm) {
            comm.deregister();
        }
        return ResultCodes.NOTHING;
    }

    static long collAllReduce(long commId, long input, long output, long count, int type, int op) {
        return ResourceTable.find(commId) instanceof CollComm comm
                ? comm.post(input, output, count, type, op)
                : unknown("iallreduce");
    }

    static long collTest(long requestId) {
        return ResourceTable.find(requestId) instanceof CollComm comm ? comm.test(requestId) : unknown("test");
    }

    private static long unknown(String call) {
        Log.warn(call + " was given a comm or request that is closed, of the wrong kind or not Braid's");
        return ResultCodes.INVALID_ARGUMENT;
    }
}
