package io.braid.internal.stats;

import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.StatsSink;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Looks at what the links wait for, and counts the time since the last look for that. Sampling costs the messages
 * nothing, where timing them would read the clock twice for each.
 *
 * <p>The ranks of a job go in step, so the one that the others wait for is the one that waits least itself. Sends count
 * too, or the rank in front of a slow link would seem to be that one.
 */
final class WaitSampler implements StatsSink {
    private static final long BUSY_PAUSE_NS = 50_000_000;

    /** Each further so many links lengthen the pause, which bounds the share of a core that the looks take. */
    private static final int LINKS_PER_PAUSE = 256;

    private static final long BUSY_NS = 10_000_000_000L;

    /** A process that has received nothing for so long is idle or only sends. It waits little, and holds nobody up. */
    private static final long TAKING_PART_NS = 60_000_000_000L;

    private final PeerTotals peers;
    private final MovingAverage recentWait = new MovingAverage();
    private long nowNs;
    private long elapsedNs;
    private long waitedNs;
    private boolean waiting;
    private int links;
    private long messages;
    private long quietNs = BUSY_NS;
    private long received;
    private long receivedBefore;
    private long sinceReceivedNs = TAKING_PART_NS;

    WaitSampler(PeerTotals peers, long startNs) {
        this.peers = peers;
        nowNs = startNs;
    }

    /** Comes before each report. */
    void begin(long timeNs) {
        elapsedNs = timeNs - nowNs;
        nowNs = timeNs;
        quietNs += elapsedNs;
        sinceReceivedNs += elapsedNs;
        waiting = false;
        links = 0;
        receivedBefore = received;
        received = 0;
    }

    @Override
    public void link(LinkStats link) {
        links++;
        if (link.role != LinkRole.FAILURE_DETECTION) {
            peers.rowOf(link).onLink(link.waiting, nowNs, elapsedNs);
        }
        if (link.role == LinkRole.DATA) {
            received += link.sending ? 0 : link.messages;
            waiting |= link.waiting == Waiting.PEER || link.waiting == Waiting.NETWORK;
        }
    }

    @Override
    public boolean wantsStreams() {
        return false;
    }

    @Override
    public void totals(Totals totals) {
        quietNs = totals.messagesSent + totals.messagesReceived == messages ? quietNs : 0;
        messages = totals.messagesSent + totals.messagesReceived;
        sinceReceivedNs = received > receivedBefore ? 0 : sinceReceivedNs;
        if (sinceReceivedNs < TAKING_PART_NS) {
            waitedNs += waiting ? elapsedNs : 0;
            recentWait.update(waitedNs, elapsedNs);
        }
    }

    /** The recent share of the time with a request open, in billionths; negative if it says nothing. */
    long waitShare() {
        return recentWait.isSettled() && sinceReceivedNs < TAKING_PART_NS ? recentWait.perSecond() : -1;
    }

    /** Random, or the looks could fall on the same moment of each of the job's steps. */
    long pauseNs() {
        long meanNs = BUSY_PAUSE_NS * (1 + links / LINKS_PER_PAUSE);
        return quietNs >= BUSY_NS ? Long.MAX_VALUE : ThreadLocalRandom.current().nextLong(meanNs / 2, meanNs * 3 / 2);
    }
}
