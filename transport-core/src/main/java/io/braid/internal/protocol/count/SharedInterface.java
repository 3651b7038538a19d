package io.braid.internal.protocol.count;

import org.agrona.concurrent.AtomicBuffer;

/**
 * One process's view of an interface that others may send through too. Each on its own would gain by taking more
 * streams than the others, so one of them <em>leads</em> the trials, and the rest take its count. One thread at a time.
 *
 * <p>The shared memory may hold anything, such as what an earlier job left. No process waits for another: a leader
 * counts only while its clock is seen to run.
 */
public final class SharedInterface {
    public static final int MEMORY_BYTES = 4 * Long.BYTES;

    /** What all processes have had acknowledged. */
    private static final int BYTES = 0;

    /** The time for which leaders have been loaded. */
    private static final int CLOCK = Long.BYTES;

    /** The leader's id, and in the lowest two bytes its open and its working streams. */
    private static final int LEADER = 2 * Long.BYTES;

    /** The time for which each link of any process was loaded, summed. */
    private static final int LINK_TIME = 3 * Long.BYTES;

    private static final long ID_MASK = -1L << 16;

    /** A leader is replaced by a process that is loaded for this many times as long, over this many epochs. */
    private static final int PATIENCE = 4;

    private final AtomicBuffer memory;
    private final long id;
    private boolean following;
    private long ownClockNs;

    // As they were when this process last looked at the leader.
    private long checkedOwnClockNs;
    private long checkedClockNs;
    private long checkedId;

    /** @param processId a random number */
    public SharedInterface(AtomicBuffer memory, long processId) {
        this.memory = memory;
        this.id = processId << 16;
        check();
    }

    /** This and the next return what all processes have added. */
    long addBytes(long bytes) {
        return memory.getAndAddLong(BYTES, bytes) + bytes;
    }

    long addLinkTime(long ns) {
        return memory.getAndAddLong(LINK_TIME, ns) + ns;
    }

    /** Publishes this process's counts if it leads or can take the lead, and tells whether it did. */
    boolean lead(int streams, int openStreams, long clockNs, long epochNs) {
        long elapsedNs = clockNs - ownClockNs;
        long uncheckedNs = clockNs - checkedOwnClockNs;
        ownClockNs = clockNs;
        long leader = memory.getLongVolatile(LEADER);
        if ((leader & ID_MASK) != id) {
            if (uncheckedNs < (following ? PATIENCE * epochNs : epochNs / 2)) {
                return false;
            }
            following = (leader & ID_MASK) != checkedId
                    || PATIENCE * (memory.getLongVolatile(CLOCK) - checkedClockNs) > uncheckedNs;
        }
        boolean leads = !following && memory.compareAndSetLong(LEADER, leader, id | openStreams << 8 | streams);
        memory.getAndAddLong(CLOCK, leads ? elapsedNs : 0);
        check();
        return leads;
    }

    private void check() {
        checkedOwnClockNs = ownClockNs;
        checkedClockNs = memory.getLongVolatile(CLOCK);
        checkedId = memory.getLongVolatile(LEADER) & ID_MASK;
    }

    /** Whether another process has been seen to lead. */
    boolean isFollowing() {
        return following;
    }

    int leadersStreams() {
        return count(memory.getLongVolatile(LEADER));
    }

    int leadersOpenStreams() {
        return count(memory.getLongVolatile(LEADER) >> 8);
    }

    private static int count(long field) {
        return (int) Math.max(1, Math.min(StreamCount.MAX_STREAMS, field & 0xff));
    }
}
