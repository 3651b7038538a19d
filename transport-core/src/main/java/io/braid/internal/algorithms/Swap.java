package io.braid.internal.algorithms;

/** Two ranks trade one block each: a step of a large allToAll. */
final class Swap extends Pipeline {
    private final Span given;
    private final Span taken;

    /** Then nothing may land in a segment, and the kernel may not read it, until it has been copied out. */
    private final boolean inPlace;

    Swap(Wires wires, int partner, Span given, Span taken) {
        super(
                wires,
                Lane.COLLECTIVE,
                partner,
                partner,
                ceilDiv(given.sizeBytes(), wires.segmentBytes),
                wires.segmentsInFlight);
        this.given = given;
        this.taken = taken;
        this.inPlace = given.isSameMemory(taken);
    }

    @Override
    void send(long index, long slot, Pipe pipe) {
        long position = index * wires.segmentBytes;
        if (inPlace) {
            given.read(position, null, slot, lengthBytes(position));
        }
        pipe.post(inPlace ? slot : given.stage(position, lengthBytes(position), slot), lengthBytes(position));
    }

    @Override
    void receive(long index, long slot, Pipe pipe) {
        long position = index * wires.segmentBytes;
        pipe.post(inPlace ? slot : taken.landing(position, lengthBytes(position), slot), lengthBytes(position));
    }

    @Override
    void arrived(long index, long slot) {
        long position = index * wires.segmentBytes;
        if (inPlace) {
            taken.write(position, null, slot, lengthBytes(position));
        } else {
            taken.unstage(position, lengthBytes(position), slot);
        }
    }

    private long lengthBytes(long position) {
        return Math.min(wires.segmentBytes, given.sizeBytes() - position);
    }
}
