package io.braid.internal.ucx;

import io.braid.BraidException;
import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.bridge.path.DataPathFactory;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Memory;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Messages as UCX tagged sends, which UCX matches in order. Empty messages with a signal in their tag travel both ways
 * beside them.
 *
 * <p>Only destroying the worker makes UCX let go of a send's memory, and that also drops what it has called complete
 * and not delivered. So the two never occur together. A <i>small</i> message is copied and may complete before it has
 * arrived. A <i>large</i> one goes from the caller's memory, starts only when the small ones before it have arrived,
 * and completes only when it is received.
 *
 * <p>A close has to let the copies that have begun finish, so few bytes are in flight, and a long message goes as
 * segments, one after another. No later request starts before the last segment of one that may be long.
 *
 * <pre>
 * a segment's value  | whether a SIZE came before (bit 24) | the low bits of its whole message's size |
 * a signal's value   | which one (bits 24-22)              | its number, or the low bits of a count   |
 * </pre>
 */
final class UcxDataPath implements DataPath {
    /** Messages sent and not yet received. UCX would otherwise buffer small ones for a late receiver without limit. */
    private static final int WINDOW = 64;

    private static final int CREDIT_INTERVAL = WINDOW / 4;
    private static final long MAX_SMALL_BYTES = 32 << 10;
    private static final long SEGMENT_BYTES = 1 << 24;
    private static final long WINDOW_BYTES = 4 * SEGMENT_BYTES;

    private static final int NUMBER_BITS = 22;
    private static final long NUMBER = (1L << NUMBER_BITS) - 1;

    /** From the sender, and back again. */
    private static final int PING = 0;

    /** From the receiver: it has taken this many messages. */
    private static final int CREDIT = 1;

    /** From the sender, behind this many messages, and back again. */
    private static final int MARK = 2;

    /** From the receiver: it discards what is left, and UCX will call those sends complete. */
    private static final int LEAVING = 3;

    /** From the sender, before a message that has this many whole segments, if it has any. */
    private static final int SIZE = 4;

    private final TaggedTransfers transfers;
    private final boolean sending;
    private final long[] requests = new long[WINDOW];
    private final long[] sizesBytes = new long[WINDOW];
    private final ArrayDeque<Long> wholeSegments = new ArrayDeque<>();

    /** A sender's room for a small message in each slot. */
    private final long copies;

    private long submitted;
    private long completed;
    private long openBytes;

    // Of the latest request, which is the only one that can be long.
    private long lastAddress;
    private long lastMemoryHandle;
    private long offsetBytes;

    private long signalRequest;
    private long credited;
    private long marked;
    private long lastMarkSent;

    /** The messages up to the latest small one. */
    private long smallEnd;

    /** The messages up to the latest large one. */
    private long largeEnd;

    private boolean pinged;
    private boolean peerLeft;

    UcxDataPath(UcxWorker worker, boolean sending) {
        this.transfers = new TaggedTransfers(worker);
        this.sending = sending;
        this.copies = sending ? Memory.allocate(WINDOW * MAX_SMALL_BYTES) : 0;
        signalRequest = receiveSignal();
    }

    @Override
    public byte[] address() {
        return transfers.address();
    }

    @Override
    public void connect(byte[] peerAddress) {
        transfers.connect(peerAddress);
        if (sending) {
            signal(PING, 0);
        }
    }

    @Override
    public boolean isReady() {
        return pinged;
    }

    @Override
    public String route() {
        return transfers.worker.lanes();
    }

    @Override
    public boolean progress() {
        boolean moved = transfers.progress();
        if (!pinged || !sending) {
            readSignals();
        }
        return moved;
    }

    @Override
    public boolean submit(long address, long sizeBytes, long memoryHandle) {
        boolean large = sizeBytes > MAX_SMALL_BYTES;
        if (!hasRoom() || (sending && large && !haveSmallOnesArrived())) {
            return false;
        }
        int slot = slot(submitted++);
        sizesBytes[slot] = sizeBytes;
        openBytes += sizeBytes;
        lastAddress = address;
        lastMemoryHandle = memoryHandle;
        if (sending && large) {
            largeEnd = submitted;
        } else if (sending) {
            smallEnd = submitted;
            lastAddress = copies + slot * MAX_SMALL_BYTES;
            lastMemoryHandle = DataPathFactory.UNREGISTERED;
            Memory.copy(address, lastAddress, sizeBytes);
        }
        if (sending && sizeBytes >= SEGMENT_BYTES) {
            signal(SIZE, sizeBytes / SEGMENT_BYTES);
        }
        requests[slot] = startSegment(sizeBytes);
        return true;
    }

    /** Asks the receiver, once UCX has finished them. */
    private boolean haveSmallOnesArrived() {
        if (Math.max(marked, credited) < smallEnd && completed >= smallEnd) {
            if (lastMarkSent < smallEnd) {
                mark();
            }
            readSignals();
        }
        return Math.max(marked, credited) >= smallEnd;
    }

    private boolean hasRoom() {
        if (submitted - completed == WINDOW
                || (submitted > completed && sizesBytes[slot(submitted - 1)] > SEGMENT_BYTES)) {
            return false;
        }
        if (sending && submitted - credited == WINDOW) {
            readSignals();
        }
        return !sending || (submitted - credited < WINDOW && openBytes < WINDOW_BYTES);
    }

    private long startSegment(long sizeBytes) {
        long segmentBytes = Math.min(sizeBytes - offsetBytes, SEGMENT_BYTES);
        long value = sizeBytes % SEGMENT_BYTES + (sizeBytes >= SEGMENT_BYTES ? SEGMENT_BYTES : 0);
        return sending
                ? transfers.send(lastAddress + offsetBytes, segmentBytes, value, lastMemoryHandle)
                : transfers.receive(lastAddress + offsetBytes, segmentBytes, 0, lastMemoryHandle);
    }

    @Override
    public long pollCompletion() {
        int slot = slot(completed);
        while (hasFinished(slot)) {
            long messageBytes = sending ? sizesBytes[slot] : receivedBytes();
            if (messageBytes <= sizesBytes[slot] && messageBytes - offsetBytes > SEGMENT_BYTES) {
                offsetBytes += SEGMENT_BYTES;
                requests[slot] = startSegment(messageBytes);
                continue;
            }
            if (sending && messageBytes > MAX_SMALL_BYTES && credited <= completed) {
                readSignals();
                if (credited <= completed) {
                    break;
                }
            }
            offsetBytes = 0;
            openBytes -= sizesBytes[slot];
            completed++;
            if (!sending) {
                onReceived(messageBytes, sizesBytes[slot]);
            }
            return messageBytes;
        }
        return Channel.PENDING;
    }

    /** The size of the message whose segment has just been received. */
    private long receivedBytes() {
        long value = transfers.lastValue();
        if (value < SEGMENT_BYTES) {
            return value;
        }
        readSignals();
        if (wholeSegments.isEmpty()) {
            throw new BraidException(
                    "UCX delivered a message without its size: run one release of Braid on every rank");
        }
        return wholeSegments.getFirst() * SEGMENT_BYTES + value % SEGMENT_BYTES;
    }

    private void onReceived(long messageBytes, long spaceBytes) {
        if (messageBytes >= SEGMENT_BYTES) {
            wholeSegments.removeFirst();
        }
        if (messageBytes <= spaceBytes && (messageBytes > MAX_SMALL_BYTES || completed % CREDIT_INTERVAL == 0)) {
            signal(CREDIT, completed);
        }
    }

    private boolean hasFinished(int slot) {
        boolean immediate = requests[slot] == TaggedTransfers.FINISHED;
        requests[slot] = transfers.test(requests[slot], !sending);
        if (sending && !immediate && requests[slot] == TaggedTransfers.FINISHED) {
            readSignals();
        }
        // Which sends a receiver that left had really taken, the control link tells.
        return requests[slot] == TaggedTransfers.FINISHED && !peerLeft;
    }

    private static int slot(long number) {
        return (int) (number % WINDOW);
    }

    @Override
    public long mark() {
        signal(MARK, completed);
        lastMarkSent = completed;
        return completed;
    }

    @Override
    public boolean hasArrived(long mark) {
        readSignals();
        return Math.max(marked, completed) >= mark;
    }

    @Override
    public boolean tryDropOpenSends() {
        return largeEnd <= completed;
    }

    @Override
    public @Nullable String fault() {
        return transfers.fault();
    }

    private void readSignals() {
        while ((signalRequest = transfers.test(signalRequest, true)) == TaggedTransfers.FINISHED) {
            int signal = (int) (transfers.lastValue() >>> NUMBER_BITS);
            long number = transfers.lastValue() & NUMBER;
            signalRequest = receiveSignal();
            switch (signal) {
                case CREDIT -> credited = Math.max(credited, Math.min(count(number), submitted));
                case MARK -> marked = Math.max(marked, count(number));
                case LEAVING -> peerLeft = true;
                case SIZE -> wholeSegments.addLast(number);
                default -> pinged = true;
            }
            if (!sending && (signal == PING || signal == MARK)) {
                signal(signal, number);
            }
        }
    }

    /** The count with these low bits that is nearest to this end's own, from which the window lets none stray far. */
    private long count(long lowBits) {
        int unused = Long.SIZE - NUMBER_BITS;
        return completed + ((lowBits - completed) << unused >> unused);
    }

    private void signal(int signal, long number) {
        transfers.signal(TaggedTransfers.KIND | (long) signal << NUMBER_BITS | (number & NUMBER));
    }

    private long receiveSignal() {
        return transfers.receive(0, 0, TaggedTransfers.KIND, DataPathFactory.UNREGISTERED);
    }

    @Override
    public void close() {
        if (!sending) {
            signal(LEAVING, 0);
        }
        transfers.cancel(signalRequest, true);
        for (; completed < submitted; completed++) {
            transfers.cancel(requests[slot(completed)], !sending);
        }
        transfers.close();
        Memory.free(copies);
    }
}
