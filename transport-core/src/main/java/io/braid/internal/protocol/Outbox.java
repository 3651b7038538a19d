package io.braid.internal.protocol;

import io.braid.internal.protocol.striping.InlineBudget;
import io.braid.internal.util.Memory;
import io.braid.internal.util.SlotRing;
import io.braid.internal.wire.FrameHeader;
import java.util.PriorityQueue;
import org.jspecify.annotations.Nullable;

/**
 * The sender's messages, by number. Each passes these marks in turn: posted, cleared (by credit or by a grant),
 * assigned (to streams, wholly), delivered, and matched (its receive is posted too, so its credit is free). Sends
 * finish in order, and maybe ahead of being delivered: an inline one once it is copied, and a bulk one once no stream
 * holds its chunks.
 */
final class Outbox extends RequestWindow {
    static final class Message {
        long number;
        long address;
        long sizeBytes;
        long assignedBytes;

        /** Its chunks that are in streams or wait to be resent, plus one until it is wholly assigned. */
        int references;

        /** Then {@code address} is a copy of Braid's own. */
        boolean inline;

        /** Room for a tiny copy, which outlasts the message; or 0. */
        private long smallCopy;
    }

    /** A part of a message that was lost with a stream. */
    static final class LostChunk implements Comparable<LostChunk> {
        final Message message;
        long offset;
        long lengthBytes;

        LostChunk(Message message, long offset, long lengthBytes) {
            this.message = message;
            this.offset = offset;
            this.lengthBytes = lengthBytes;
        }

        @Override
        public int compareTo(LostChunk other) {
            return Long.compare(message.number, other.message.number);
        }
    }

    /** Up to this size, allocating would cost more than copying. */
    private static final int SMALL_COPY_BYTES = 256;

    private final SlotRing<Message> messages = new SlotRing<>(Message::new);
    final InlineBudget inlineBudget;
    final PriorityQueue<LostChunk> lost = new PriorityQueue<>(1);

    long cleared;
    private long assigned;
    long delivered;
    private long matched;

    /** The receives that the peer is known to have posted. */
    long granted;

    /** The caller has closed the link, so only finished sends are still sent. */
    boolean cancelled;

    long finishedBytes;

    /** What all chunks have taken on the wire, without their headers. */
    long wireBytes;

    /** The payload in chunks that are compressed, or too small to be sent without a copy. */
    long copiedBytes;

    /** In unfinished sends that still lie in the caller's memory. */
    private long borrowedBytes;

    /** In copies of bulk messages that are not delivered. */
    private long copiedBulkBytes;

    Outbox(int inlineBytes) {
        inlineBudget = new InlineBudget(inlineBytes);
    }

    /** The bulk data that is waiting or in flight. */
    long bulkBytes() {
        return borrowedBytes + copiedBulkBytes;
    }

    /** Whether it travels whole, as one chunk. */
    boolean isSmallCopy(Message message) {
        return message.inline && inlineBudget.isSmall(message.sizeBytes);
    }

    void post(long address, long sizeBytes) {
        Message message = messages.claim(Math.min(matched, taken), posted);
        message.number = posted++;
        message.address = address;
        message.sizeBytes = sizeBytes;
        message.assignedBytes = 0;
        message.references = 1;
        message.inline = false;
        borrowedBytes += sizeBytes;
    }

    /** Moves every mark as far as it can go, and tells whether a send finished or was delivered. */
    boolean advance() {
        long deliveredBefore = delivered;
        while (delivered < assigned && messages.at(delivered).references == 0) {
            release(messages.at(delivered++));
        }
        while (matched < Math.min(delivered, granted)) {
            Message message = messages.at(matched++);
            inlineBudget.refund(message.inline ? message.sizeBytes : 0);
        }
        while (cleared < posted && !cancelled && (tryInline(messages.at(cleared)) || cleared < granted)) {
            cleared++;
        }
        // A bulk send must not wait for the lazy acknowledgement of an inline message before it.
        long next = finished;
        while (next < cleared && (messages.at(next).inline || messages.at(next).references == 0)) {
            next++;
        }
        return finishUpTo(next) || delivered != deliveredBefore;
    }

    private boolean finishUpTo(long end) {
        long before = finished;
        if (end <= before) {
            return false;
        }
        for (long number = before; number < end; number++) {
            Message message = messages.at(number);
            finishedBytes += message.sizeBytes;
            borrowedBytes -= message.inline ? 0 : message.sizeBytes;
        }
        finished = end;
        return true;
    }

    private boolean tryInline(Message message) {
        if (message.number - matched >= FrameHeader.CREDIT_MESSAGES
                || !inlineBudget.trySpend(message.sizeBytes, borrowedBytes)) {
            return false;
        }
        if (message.sizeBytes <= SMALL_COPY_BYTES && message.smallCopy == 0) {
            message.smallCopy = Memory.allocate(SMALL_COPY_BYTES);
        }
        long copy = message.sizeBytes <= SMALL_COPY_BYTES ? message.smallCopy : Memory.allocate(message.sizeBytes);
        Memory.copy(message.address, copy, message.sizeBytes);
        message.address = copy;
        message.inline = true;
        borrowedBytes -= message.sizeBytes;
        copiedBulkBytes += isSmallCopy(message) ? 0 : message.sizeBytes;
        return true;
    }

    private void release(Message message) {
        if (!message.inline) {
            return;
        }
        copiedBulkBytes -= isSmallCopy(message) ? 0 : message.sizeBytes;
        if (message.address != message.smallCopy) {
            Memory.free(message.address);
        }
    }

    boolean isCancelled(Message message) {
        return cancelled && message.number >= finished;
    }

    /** The oldest cleared message that is not wholly assigned. */
    @Nullable
    Message unassigned() {
        return assigned < cleared ? messages.at(assigned) : null;
    }

    void assign(Message message, int bytes) {
        message.assignedBytes += bytes;
        if (message.assignedBytes == message.sizeBytes) {
            message.references--;
            assigned++;
        }
    }

    /** The link has closed all its streams. Finishes the sends that the peer says have arrived, and frees the copies. */
    void shutDown(long arrived) {
        finishUpTo(Math.min(arrived, assigned));
        while (delivered < cleared) {
            release(messages.at(delivered++));
        }
        for (int i = 0; i < messages.capacity(); i++) {
            Memory.free(messages.at(i).smallCopy);
            messages.at(i).smallCopy = 0;
        }
        lost.clear();
    }

    long unmatchedCount() {
        return posted - matched;
    }

    @Override
    long messageBytes(long number) {
        return messages.at(number).sizeBytes;
    }

    @Override
    boolean overlaps(long number, long address, long sizeBytes) {
        Message message = messages.at(number);
        return !message.inline
                && message.address < address + sizeBytes
                && address < message.address + message.sizeBytes;
    }
}
