package io.braid.internal.nccl;

import io.braid.BraidException;
import io.braid.internal.util.Log;

/**
 * What the C shim calls; java.h describes the results. Pointers arrive as addresses, and NCCL's contexts, listeners,
 * comms and requests as the ids of {@link Resources}.
 */
final class Entry {
    private Entry() {}

    /** @param environment C's variables, each followed by a zero byte */
    static long init(byte[] environment, boolean finalizedLater, boolean sharedJvm) {
        try {
            return Plugin.init(environment, finalizedLater, sharedJvm).id();
        } catch (BraidException e) {
            Native.logStartFailure(String.valueOf(e.getMessage()));
            return Results.of(e);
        }
    }

    static long exit() {
        Plugin.flush();
        return Results.NOTHING;
    }

    static long listen(long contextId, int deviceIndex, long handleAddress) {
        try {
            return Plugin.context(contextId).listen(deviceIndex, handleAddress).id();
        } catch (RuntimeException e) {
            return Results.warn("listen", e);
        }
    }

    static long connect(long contextId, int deviceIndex, long handleAddress) {
        try {
            return Results.idOrNothing(Plugin.context(contextId).connect(deviceIndex, handleAddress));
        } catch (RuntimeException e) {
            return Results.warn("connect", e);
        }
    }

    static long accept(long listenerId) {
        try {
            return Resources.find(listenerId) instanceof ListenComm listener
                    ? Results.idOrNothing(listener.accept())
                    : unknown("accept");
        } catch (RuntimeException e) {
            return Results.warn("accept", e);
        }
    }

    static long register(long commId, long address, long sizeBytes, int memoryKind) {
        try {
            return Resources.find(commId) instanceof Comm comm
                    ? comm.register(address, sizeBytes, memoryKind)
                    : unknown("regMr");
        } catch (RuntimeException e) {
            return Results.warn("regMr", e);
        }
    }

    /** Never fails, since NCCL would skip the teardown of its remaining connections. */
    static long deregister(long commId, long regionId) {
        if (Resources.find(commId) instanceof Comm comm) {
            comm.deregister(regionId);
        }
        return Results.NOTHING;
    }

    static long send(long commId, long address, long sizeBytes) {
        return Resources.find(commId) instanceof Comm comm && comm.sending
                ? comm.post(address, sizeBytes)
                : unknown("isend");
    }

    static long receive(long commId, int bufferCount, long address, long sizeBytes) {
        if (bufferCount != 1) {
            Log.warn("irecv was given " + bufferCount + " buffers, and maxRecvs is 1");
            return Results.INVALID_ARGUMENT;
        }
        return Resources.find(commId) instanceof Comm comm && !comm.sending
                ? comm.post(address, sizeBytes)
                : unknown("irecv");
    }

    static long test(long requestId) {
        return Resources.find(requestId) instanceof Comm comm ? comm.test(requestId) : unknown("test");
    }

    /** Closes a comm, a listener or a context. NCCL closes some twice. */
    static long close(long id) {
        Resource resource = Resources.find(id);
        if (resource != null) {
            resource.close();
        }
        return Results.NOTHING;
    }

    private static long unknown(String call) {
        Log.warn(call + " was given a comm or request that is closed, of the wrong kind or not Braid's");
        return Results.INVALID_ARGUMENT;
    }
}
