package io.braid.internal.protocol;

import io.braid.internal.util.Memory;
import java.util.ArrayDeque;
import org.agrona.concurrent.UnsafeBuffer;

/** One direction of a simulated connection. Bytes are written, sent, arrive and are read, in that order. */
final class SimulatedByteStream {
    private record Flight(long arrivalNs, long position) {}

    private final UnsafeBuffer memory = new UnsafeBuffer(0, 0);
    private final ArrayDeque<UnsafeBuffer> segments = new ArrayDeque<>();
    private final ArrayDeque<Flight> flights = new ArrayDeque<>();
    private int readOffset;
    private long written;
    private long sent;
    private long arrived;
    private long read;

    /** Nothing more gets through. */
    boolean blackHole;

    /** The position of a byte that will arrive with the bits of {@code flippedBits} changed. */
    private long flippedAt = -1;

    private int flippedBits;

    void damage(int bytesAhead, int bits) {
        flippedAt = read + bytesAhead;
        flippedBits = bits;
    }

    long unread() {
        return written - read;
    }

    long unsent() {
        return written - sent;
    }

    boolean isDrained() {
        return blackHole ? read == arrived : read == written;
    }

    void write(long address, int length) {
        byte[] bytes = new byte[length];
        memory.wrap(address, length);
        memory.getBytes(0, bytes);
        segments.add(new UnsafeBuffer(bytes));
        written += length;
    }

    /** As zero copy at its worst: the reader gets what the memory holds by then. */
    void writeByReference(long address, int length) {
        segments.add(new UnsafeBuffer(address, length));
        written += length;
    }

    long send(long limitBytes, long arrivalNs) {
        long count = Math.min(limitBytes, unsent());
        if (count > 0 && !blackHole) {
            sent += count;
            flights.add(new Flight(arrivalNs, sent));
        }
        return blackHole ? 0 : count;
    }

    int read(long address, int limit, long nowNs) {
        while (!blackHole && !flights.isEmpty() && flights.peek().arrivalNs <= nowNs) {
            arrived = flights.remove().position;
        }
        int count = (int) Math.min(limit, arrived - read);
        for (int done = 0; done < count; ) {
            UnsafeBuffer segment = segments.element();
            int part = Math.min(count - done, segment.capacity() - readOffset);
            memory.wrap(address + done, part);
            memory.putBytes(0, segment, readOffset, part);
            done += part;
            readOffset += part;
            if (readOffset == segment.capacity()) {
                segments.remove();
                readOffset = 0;
            }
        }
        if (flippedAt >= read && flippedAt < read + count) {
            long at = address + flippedAt - read;
            Memory.putByte(at, (byte) (Memory.getByte(at) ^ flippedBits));
        }
        read += count;
        return count;
    }
}
