package io.braid.internal.protocol;

import io.braid.internal.util.Memory;
import io.braid.internal.util.SlotRing;

/**
 * The receiver's messages, by number. A receive finishes once it and all before it are whole.
 *
 * <p>An inline message that comes before its receive waits in an early buffer, which the sender's credit bounds. A
 * message for a watched receive waits in one until it is checked.
 */
final class Inbox extends RequestWindow {
    static final class Slot {
        long number = -1;
        long address;
        long capacityBytes;

        /** -1 until the first chunk tells. */
        long totalBytes;

        /** In chunks that have begun. It never exceeds the total, so nothing writes to a message that is whole. */
        long claimedBytes;

        /** In chunks that are complete. */
        long receivedBytes;

        boolean whole;

        /** Somebody reads the receive's buffer before it has finished, so only checked bytes may reach it. */
        boolean watched;

        long earlyBuffer;

        /** What its early buffer takes of the sender's credit. */
        long earlyBytes;
    }

    private final SlotRing<Slot> slots = new SlotRing<>(Slot::new);

    /** All messages below this are whole. */
    long arrived;

    long earlyBytes;

    Slot slot(long number) {
        Slot slot = slots.claim(taken, number);
        if (slot.number != number) {
            slot.number = number;
            slot.totalBytes = -1;
            slot.claimedBytes = 0;
            slot.receivedBytes = 0;
            slot.whole = false;
        }
        return slot;
    }

    Slot post(long address, long capacityBytes, boolean watched) {
        Slot slot = slot(posted++);
        slot.watched = watched;
        slot.address = address;
        slot.capacityBytes = capacityBytes;
        return slot;
    }

    void bufferEarly(Slot slot) {
        slot.earlyBuffer = Memory.allocate(slot.totalBytes);
        slot.earlyBytes = slot.number < posted ? 0 : slot.totalBytes;
        earlyBytes += slot.earlyBytes;
    }

    void received(Slot slot, int bytes) {
        slot.receivedBytes += bytes;
        // Streams overtake each other, so the final chunk may arrive first.
        slot.whole = slot.receivedBytes == slot.totalBytes;
        while (slots.at(arrived).number == arrived && slots.at(arrived).whole) {
            arrived++;
        }
    }

    /** Finishes the receives whose messages are whole, and tells whether there were any. */
    boolean deliver() {
        long before = finished;
        long next = before;
        while (next < Math.min(posted, arrived)) {
            Slot slot = slots.at(next++);
            if (slot.earlyBuffer != 0) {
                Memory.copy(slot.earlyBuffer, slot.address, slot.totalBytes);
                freeEarlyBuffer(slot);
            }
        }
        if (next == before) {
            return false;
        }
        finished = next;
        return true;
    }

    @Override
    long messageBytes(long number) {
        return slots.at(number).totalBytes;
    }

    @Override
    boolean overlaps(long number, long address, long sizeBytes) {
        Slot slot = slots.at(number);
        return slot.address < address + sizeBytes && address < slot.address + slot.capacityBytes;
    }

    /** Forgets message {@code first} and all later ones. No stream may be reading. */
    void dropFrom(long first) {
        arrived = Math.min(arrived, first);
        for (int i = 0; i < slots.capacity(); i++) {
            if (slots.at(i).number >= first && slots.at(i).earlyBuffer != 0) {
                freeEarlyBuffer(slots.at(i));
            }
        }
    }

    private void freeEarlyBuffer(Slot slot) {
        Memory.free(slot.earlyBuffer);
        slot.earlyBuffer = 0;
        earlyBytes -= slot.earlyBytes;
    }
}
