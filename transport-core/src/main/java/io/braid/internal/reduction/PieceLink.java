package io.braid.internal.reduction;

import io.braid.BraidException;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import org.jspecify.annotations.Nullable;

/**
 * Either end of the two links between a rank and a server. The first message each way is the handshake. Later ones
 * arrive in a ring of slots, one more than the window, so that a receive is always open to show that the peer has gone.
 * Nothing here throws: pieces that came before the end can still be taken. One thread at a time.
 */
final class PieceLink {
    private static final int SLOTS = PieceHeader.WINDOW + 1;
    private static final int CONTROL_BYTES = PieceHeader.BYTES + PieceHeader.MAX_REASON_BYTES;

    private final Channel out;
    private final Channel in;

    /** The peer's first message, this end's first, and this end's last. */
    private final long control = Memory.allocate(3L * CONTROL_BYTES);

    private final int[] sizes = new int[SLOTS];
    private long slots;
    private int slotBytes;

    // Counts of pieces, from -1 while the handshake is open.
    private long arrived = -1;
    private long sendsPosted = -1;
    private long sendsDone = -1;
    private long taken;

    private @Nullable String endReason;
    private boolean sendFailed;
    private boolean endSent;

    PieceLink(LinkPair pair) {
        out = pair.out();
        in = pair.in();
        receive(control, CONTROL_BYTES);
    }

    /** The memory that {@link #openSlots} needs. */
    static long slotsBytes(int pieceBytes) {
        return (long) SLOTS * (PieceHeader.BYTES + pieceBytes);
    }

    void label(String peer) {
        out.labelPeer(peer, LinkRole.REDUCTION);
        in.labelPeer(peer, LinkRole.REDUCTION);
    }

    String peer() {
        return in.peer();
    }

    /** The peer's first message, or 0 if it has not come. */
    long handshake() {
        return arrived >= 0 ? control : 0;
    }

    void sendJoin(PieceHeader.Join join) {
        join.write(control + CONTROL_BYTES);
        send(control + CONTROL_BYTES, PieceHeader.BYTES);
    }

    void sendWelcome() {
        PieceHeader.write(control + CONTROL_BYTES, PieceHeader.WELCOME, 0);
        send(control + CONTROL_BYTES, PieceHeader.BYTES);
    }

    /** Only the first call counts. */
    void sendEnd(String reason) {
        if (!endSent) {
            endSent = true;
            long message = control + 2L * CONTROL_BYTES;
            send(message, PieceHeader.writeEnd(message, reason));
        }
    }

    /** Borrows {@code memory} until {@link #close}. */
    void openSlots(long memory, int pieceBytes) {
        slots = memory;
        slotBytes = PieceHeader.BYTES + pieceBytes;
        for (int i = 0; i < SLOTS; i++) {
            receive(message(i), slotBytes);
        }
    }

    /** Borrows the message until {@link #sendsDone} counts it. */
    void send(long message, int sizeBytes) {
        sendsPosted++;
        try {
            out.post(message, sizeBytes);
        } catch (BraidException e) {
            sendFailed = true;
        }
    }

    /** Returns how many messages came or went. */
    int poll() {
        int events = 0;
        try {
            for (; !isFlushed() && out.poll() != Channel.PENDING; events++) {
                sendsDone++;
            }
        } catch (BraidException e) {
            sendFailed = true;
            events++;
        }
        try {
            for (long size; endReason == null && (size = in.poll()) != Channel.PENDING; events++) {
                onMessage((int) size);
            }
        } catch (BraidException e) {
            endReason = Exceptions.firstSentence(e);
            events++;
        }
        return events;
    }

    /** How many pieces have come, whether taken or not. */
    long arrived() {
        return arrived;
    }

    long taken() {
        return taken;
    }

    /** The header of a piece that has come and is not taken. */
    long message(long index) {
        return slots + index % SLOTS * slotBytes;
    }

    int messageBytes(long index) {
        return sizes[(int) (index % SLOTS)];
    }

    /** Frees the oldest piece's slot for another. */
    void take() {
        receive(message(taken++), slotBytes);
    }

    /** How many pieces have left. */
    long sendsDone() {
        return sendsDone;
    }

    /** Whether all that was sent has left, or never will. */
    boolean isFlushed() {
        return sendFailed || sendsDone == sendsPosted;
    }

    /** Why no more will come, or null if more may. */
    @Nullable
    String endReason() {
        return endReason;
    }

    boolean isBroken() {
        return sendFailed || endReason != null;
    }

    /** Signals {@code wakeup} once, as soon as {@link #poll} has news. */
    void signalOnProgress(Wakeup wakeup) {
        if (!isFlushed()) {
            out.signalOnProgress(wakeup);
        }
        if (endReason == null) {
            in.signalOnProgress(wakeup);
        }
    }

    /** Once only. It may wait up to a second. */
    void close() {
        out.close();
        in.close();
        Memory.free(control);
    }

    private void onMessage(int sizeBytes) {
        long message = arrived < 0 ? control : message(arrived);
        int kind = sizeBytes < PieceHeader.BYTES ? 0 : PieceHeader.kind(message);
        if (kind == PieceHeader.END) {
            endReason = PieceHeader.readEnd(message, sizeBytes);
        } else if (arrived < 0 && (kind == PieceHeader.JOIN || kind == PieceHeader.WELCOME)) {
            arrived++;
        } else if (arrived >= 0 && kind == PieceHeader.PIECE) {
            sizes[(int) (arrived++ % SLOTS)] = sizeBytes;
        } else {
            endReason = "it sent an unknown message: run the same release of Braid, on machines of one byte order";
        }
    }

    private void receive(long address, int sizeBytes) {
        try {
            in.post(address, sizeBytes);
        } catch (BraidException e) {
            // Messages that came before the failure are still to be polled, and then the poll throws.
            sendFailed = true;
        }
    }
}
