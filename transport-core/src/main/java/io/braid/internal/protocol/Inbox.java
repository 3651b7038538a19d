package io.braid.internal.protocol;

import io.braid.internal.host.Memory;

/**
 * The receiver's messages, by number. A receive finishes once it and all before it are whole.
 *
 * <p>An inline message that comes before its receive waits in a stash, which the sender's credit bounds.
 */
final class Inbox extends Requests {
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
        long stash;
    }

    private final Ring<Slot> slots = new Ring<>(Slot::new);

    /** All messages below this are whole. */
    long arrived;

    long stashedBytes;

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

    Slot post(long address, long capacityBytes) {
        Slot slot = slot(posted++);
        slot.address = address;
        slot.capacityBytes = capacityBytes;
        return slot;
    }

    void stash(Slot slot) {
        slot.stash = Memory.allocate(slot.totalBytes);
        stashedBytes += slot.totalBytes;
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
            if (slot.stash != 0) {
                Memory.copy(slot.stash, slot.address, slot.totalBytes);
                freeStash(slot);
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
            if (slots.at(i).number >= first && slots.at(i).stash != 0) {
                freeStash(slots.at(i));
            }
        }
    }

    private void freeStash(Slot slot) {
        Memory.free(slot.stash);
        slot.stash = 0;
        stashedBytes -= slot.totalBytes;
    }
}
