package io.braid.internal.nccl;

import io.braid.UsageException;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Log;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * One end of a link, as NCCL sees it. One thread at a time posts and tests, with no lock and no allocation; another
 * may register memory meanwhile.
 */
final class Comm extends Resource {
    private static final int SLOT_MASK = ResourceTable.REQUEST_SLOTS - 1;
    private static final int HOST_MEMORY = 1;
    private static final long FREE = -2;
    private static final long MAX_IMMEDIATE_BYTES = 64 << 10;

    private record Region(long address, long sizeBytes) {}

    final boolean sending;
    private final Channel channel;

    /** Per request: FREE, Channel.PENDING, or the size of a message that test has yet to report. */
    private final long[] slots = new long[ResourceTable.REQUEST_SLOTS];

    private int nextToPost;
    private int nextToFinish;

    /** The result of the link's failure, once it has been logged; else 0. */
    private long failure;

    private final Map<Long, Region> regions = new HashMap<>();
    private long nextRegionId = ResultCodes.FIRST_VALUE;

    Comm(long contextId, Channel channel, boolean sending) {
        super(contextId);
        this.channel = channel;
        this.sending = sending;
        Arrays.fill(slots, FREE);
        // NCCL's proxy thread tests the oldest request of each connection in every turn of its loop.
        channel.promisePolling();
    }

    boolean isConnected() {
        return channel.isConnected();
    }

    /** @param watched see {@link Channel#postWatched} */
    long post(long address, long sizeBytes, boolean watched) {
        int slot = nextToPost;
        if (failure != 0 || slots[slot] != FREE) {
            return failure != 0 ? failure : ResultCodes.NOTHING;
        }
        if (sizeBytes < 0 || (address == 0 && sizeBytes != 0)) {
            Log.warn(call() + " was given " + sizeBytes + " bytes at address 0x" + Long.toHexString(address));
            return ResultCodes.INVALID_ARGUMENT;
        }
        try {
            if (watched) {
                channel.postWatched(address, sizeBytes);
            } else {
                channel.post(address, sizeBytes);
            }
        } catch (RuntimeException e) {
            return ResultCodes.warn(call(), e);
        }
        slots[slot] = Channel.PENDING;
        nextToPost = (slot + 1) & SLOT_MASK;
        // A small send is over by now, and saying so spares its test the way into the JVM.
        if (sending && slot == nextToFinish && sizeBytes <= MAX_IMMEDIATE_BYTES && finishOldest()) {
            slots[slot] = FREE;
            return ResultCodes.FINISHED | sizeBytes;
        }
        return id() | slot;
    }

    /** NCCL tests only the oldest request, but any order works: the channel finishes them in the order of posting. */
    long test(long requestId) {
        int slot = ResourceTable.slotOf(requestId);
        while (slots[slot] == Channel.PENDING) {
            if (!finishOldest()) {
                return failure != 0 ? failure : ResultCodes.NOTHING;
            }
        }
        long sizeBytes = slots[slot];
        if (sizeBytes == FREE) {
            Log.warn("test was given a request that it had already reported as done");
            return ResultCodes.INVALID_ARGUMENT;
        }
        slots[slot] = FREE;
        return ResultCodes.FIRST_VALUE + sizeBytes;
    }

    synchronized long register(long address, long sizeBytes, int memoryKind) {
        if (memoryKind != HOST_MEMORY) {
            throw new UsageException("memory of type " + memoryKind + " is not host memory, the only kind supported");
        }
        if (sizeBytes < 0) {
            throw new UsageException("a region cannot have " + sizeBytes + " bytes");
        }
        channel.register(address, sizeBytes);
        regions.put(nextRegionId, new Region(address, sizeBytes));
        return nextRegionId++;
    }

    synchronized void deregister(long regionId) {
        Region region = regions.remove(regionId);
        if (region != null) {
            channel.deregister(region.address(), region.sizeBytes());
        }
    }

    @Override
    void release() {
        channel.close();
    }

    private boolean finishOldest() {
        long sizeBytes;
        try {
            sizeBytes = failure == 0 ? channel.poll() : Channel.PENDING;
        } catch (RuntimeException e) {
            failure = ResultCodes.warn(call(), e);
            return false;
        }
        if (sizeBytes == Channel.PENDING) {
            return false;
        }
        slots[nextToFinish] = sizeBytes;
        nextToFinish = (nextToFinish + 1) & SLOT_MASK;
        return true;
    }

    private String call() {
        return sending ? "isend" : "irecv";
    }
}
