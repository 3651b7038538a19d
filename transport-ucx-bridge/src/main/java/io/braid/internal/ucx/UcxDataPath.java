package io.braid.internal.ucx;

import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.bridge.path.DataPathFactory;
import io.braid.internal.spi.Channel;
import org.jspecify.annotations.Nullable;

/**
 * Messages as UCX tagged sends, straight from and to the caller's memory. UCX matches them in order. Empty messages
 * with a signal in their tag travel both ways beside them.
 *
 * <p>A close has to let the copies that have begun finish, so few bytes are in flight, and a long message goes as
 * segments, one after another. No later request starts before the last segment of one that may be long.
 *
 * <pre>
 * segment  | 0 (bit 63) | 0 (bits 62-61)    | the size of its whole message |
 * signal   | 1          | which one (62-61) | its value                     |
 * </pre>
 */
final class UcxDataPath implements DataPath {
    /** Messages sent and not yet received. UCX would otherwise buffer small ones for a late receiver without limit. */
    private static final int WINDOW = 64;

    private static final int CREDIT_INTERVAL = WINDOW / 4;
    private static final long SEGMENT_BYTES = 16 << 20;
    private static final long WINDOW_BYTES = 4 * SEGMENT_BYTES;

    private static final long SIGNAL = TaggedTransfers.KIND;
    private static final long VALUE = (1L << 61) - 1;

    /** From the sender, and back again. */
    private static final long PING = SIGNAL;

    /** From the receiver: it has taken this many messages. */
    private static final long CREDIT = SIGNAL | 1L << 61;

    /** From the sender, behind this many messages. */
    private static final long MARK = SIGNAL | 2L << 61;

    /** From the receiver: it discards what is left, and UCX will call those sends complete. */
    private static final long LEAVING = SIGNAL | 3L << 61;

    private final TaggedTransfers transfers;
    private final boolean sending;
    private final long[] requests = new long[WINDOW];
    private final long[] sizesBytes = new long[WINDOW];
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
    private boolean pinged;
    private boolean peerLeft;

    UcxDataPath(UcxWorker worker, boolean sending) {
        this.transfers = new TaggedTransfers(worker);
        this.sending = sending;
        signalRequest = transfers.receive(0, 0, SIGNAL, DataPathFactory.UNREGISTERED);
    }

    @Override
    public byte[] address() {
        return transfers.worker.address();
    }

    @Override
    public void connect(byte[] peerAddress) {
        transfers.worker.connect(peerAddress);
        if (sending) {
            transfers.signal(PING);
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
        if (!pinged) {
            readSignals();
        }
        return moved;
    }

    @Override
    public boolean submit(long address, long sizeBytes, long memoryHandle) {
        if (!hasRoom()) {
            return false;
        }
        int slot = slot(submitted++);
        sizesBytes[slot] = sizeBytes;
        openBytes += sizeBytes;
        lastAddress = address;
        lastMemoryHandle = memoryHandle;
        requests[slot] = startSegment(sizeBytes);
        return true;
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
        return sending
                ? transfers.send(lastAddress + offsetBytes, segmentBytes, sizeBytes, lastMemoryHandle)
                : transfers.receive(lastAddress + offsetBytes, segmentBytes, 0, lastMemoryHandle);
    }

    @Override
    public long pollCompletion() {
        int slot = slot(completed);
        while (hasFinished(slot)) {
            long messageBytes = sending ? sizesBytes[slot] : transfers.lastTag() & VALUE;
            if (messageBytes <= sizesBytes[slot] && messageBytes - offsetBytes > SEGMENT_BYTES) {
                offsetBytes += SEGMENT_BYTES;
                requests[slot] = startSegment(messageBytes);
                continue;
            }
            offsetBytes = 0;
            openBytes -= sizesBytes[slot];
            if (++completed % CREDIT_INTERVAL == 0 && !sending) {
                transfers.signal(CREDIT | completed);
            }
            return messageBytes;
        }
        return Channel.PENDING;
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
        transfers.signal(MARK | completed);
        return completed;
    }

    @Override
    public boolean hasArrived(long mark) {
        readSignals();
        return Math.max(marked, completed) >= mark;
    }

    @Override
    public @Nullable String fault() {
        return transfers.fault();
    }

    private void readSignals() {
        while ((signalRequest = transfers.test(signalRequest, true)) == TaggedTransfers.FINISHED) {
            long signal = transfers.lastTag() & ~VALUE;
            long value = transfers.lastTag() & VALUE;
            signalRequest = transfers.receive(0, 0, SIGNAL, DataPathFactory.UNREGISTERED);
            if (signal == CREDIT) {
                credited = Math.max(credited, Math.min(value, submitted));
            } else if (signal == MARK) {
                marked = value;
            } else if (signal == LEAVING) {
                peerLeft = true;
            } else {
                pinged = true;
                if (!sending) {
                    transfers.signal(PING);
                }
            }
        }
    }

    @Override
    public void close() {
        if (!sending) {
            transfers.signal(LEAVING);
        }
        transfers.cancel(signalRequest, true);
        for (; completed < submitted; completed++) {
            transfers.cancel(requests[slot(completed)], !sending);
        }
        transfers.close();
    }
}
