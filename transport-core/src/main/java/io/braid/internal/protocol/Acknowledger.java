package io.braid.internal.protocol;

import io.braid.internal.protocol.striping.InlineBudget;
import io.braid.internal.wire.FrameHeader;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Decides when the receiver acknowledges and grants. Each ACK costs a system call at both ends, so few are sent. */
final class Acknowledger {
    /** How long a grant may wait to share a frame with an acknowledgement. */
    static final long GRANT_DELAY_NS = 100_000;

    private static final int ACK_EVERY_MESSAGES = 32;
    private static final long LAZY_ACK_NS = 40_000_000;

    /** Receives are granted unasked while one of this many messages was bulk; small traffic is spared the writes. */
    private static final int BULK_MEMORY_MESSAGES = 16;

    private static final long WORKER_AWAKE_NS = 300_000;

    private final List<InStream> streams;
    private final Inbox inbox;
    private final LinkIo io;
    private final LinkOptions options;
    private final AtomicLong processBytes;

    private long granted;
    private boolean grantHeld;
    private long lastBulkMessage;

    /** How many sends the sender had posted when it last asked for a grant. */
    private long wanted;

    /** The stream of the latest bulk chunk, if a worker serves it. */
    private @Nullable InStream workerStream;

    private long workerAwakeNs;
    private boolean lazyPending;
    private long lazySinceNs;
    private int lazyMessages;
    private long lazyBytes;

    Acknowledger(List<InStream> streams, Inbox inbox, LinkIo io, LinkOptions options, AtomicLong processBytes) {
        this.processBytes = processBytes;
        this.streams = streams;
        this.inbox = inbox;
        this.io = io;
        this.options = options;
    }

    long wanted() {
        return wanted;
    }

    /** Grants a new receive if the sender needs that, and tells whether the grant is being held back. */
    boolean onPosted(Inbox.Slot slot, long nowNs) {
        if (nowNs - workerAwakeNs > WORKER_AWAKE_NS) {
            workerStream = null;
        }
        boolean bulkLikely = slot.capacityBytes > options.inlineBytes()
                && inbox.arrived - lastBulkMessage < BULK_MEMORY_MESSAGES
                && slot.totalBytes < 0;
        if (granted < wanted || (bulkLikely && granted - inbox.arrived < 2)) {
            grant();
            return false;
        }
        grantHeld |= bulkLikely;
        return bulkLikely;
    }

    void onWanted(long messages, InStream stream) {
        wanted = Math.max(wanted, messages);
        if (granted < Math.min(wanted, inbox.posted)) {
            acknowledge(stream);
        }
    }

    void onBulk(long number, InStream stream, long nowNs) {
        lastBulkMessage = number;
        workerStream = options.hasWorkers() && !stream.isPrimary() ? stream : null;
        workerAwakeNs = nowNs;
    }

    /** A frame is complete that asked to be acknowledged at once. */
    void onPromptFrame(InStream stream) {
        if (stream.slot != null) {
            processBytes.addAndGet(stream.frameBodyBytes);
        }
        acknowledge(stream);
    }

    /** A frame is complete that did not ask to be acknowledged at once. */
    void onLazyFrame(int bodyBytes, long nowNs) {
        if (!lazyPending) {
            lazyPending = true;
            lazySinceNs = nowNs;
        }
        lazyBytes += bodyBytes;
        if (++lazyMessages >= ACK_EVERY_MESSAGES || lazyBytes >= InlineBudget.USUAL_BYTES / 4) {
            acknowledgeAll();
        }
    }

    /** Returns whether an acknowledgement is still to come. */
    boolean tick(long nowNs) {
        releaseGrant();
        if (lazyPending && nowNs - lazySinceNs >= LAZY_ACK_NS) {
            acknowledgeAll();
        }
        return lazyPending;
    }

    void acknowledgeAll() {
        lazyPending = false;
        lazyMessages = 0;
        lazyBytes = 0;
        for (int i = 0; i < streams.size(); i++) {
            InStream stream = streams.get(i);
            if (stream.position != stream.acknowledgedPosition) {
                acknowledge(stream);
            }
        }
        releaseGrant();
    }

    void releaseGrant() {
        if (grantHeld) {
            grant();
        }
    }

    void acknowledge(InStream stream) {
        if (!stream.isAborted() && !stream.ackDue) {
            stream.ackDue = true;
            io.outputReady(stream);
        }
    }

    /** Adds the ACK that is due, with the latest numbers. */
    void fill(InStream stream, double spareTime) {
        if (stream.ackDue) {
            stream.ackDue = false;
            stream.acknowledgedPosition = stream.position;
            granted = inbox.posted;
            grantHeld = false;
            int flags = (int) (options.compression().offer(spareTime) * FrameHeader.SPARE_TIME_PER_CORE);
            stream.output().addHeader(FrameHeader.ACK, flags, 0, stream.position, granted, processBytes.get());
        }
    }

    boolean isAnyDue() {
        for (int i = 0; i < streams.size(); i++) {
            if (streams.get(i).ackDue && !streams.get(i).isAborted()) {
                return true;
            }
        }
        return false;
    }

    /** The primary stream that was heard last, as the sender may have abandoned another; or else any that works. */
    @Nullable
    InStream preferredStream() {
        InStream best = null;
        for (int i = 0; i < streams.size(); i++) {
            InStream stream = streams.get(i);
            if (!stream.isAborted() && (best == null || isPreferred(stream, best))) {
                best = stream;
            }
        }
        return best;
    }

    private static boolean isPreferred(InStream stream, InStream other) {
        return stream.isPrimary() && (!other.isPrimary() || stream.heardNs - other.heardNs >= 0);
    }

    private void grant() {
        // While a worker is awake with bulk data, it writes the grant, and the caller is spared a system call.
        InStream stream = workerStream != null && !workerStream.isAborted() ? workerStream : preferredStream();
        if (stream != null) {
            acknowledge(stream);
        }
    }
}
