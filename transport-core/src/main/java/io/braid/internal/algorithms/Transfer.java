package io.braid.internal.algorithms;

import io.braid.UsageException;
import io.braid.internal.spi.Channel;
import org.jspecify.annotations.Nullable;

/** One end of a send and its receive: a signature, with small data riding along or large data following. */
final class Transfer implements Step {
    private final Wires wires;
    private final Span data;
    private final int peer;
    private final boolean sending;
    private final Signature signature;
    private final long ridingBytes;
    private long memory;
    private @Nullable Chain bulk;

    Transfer(Wires wires, Span data, int peer, boolean sending) {
        this.wires = wires;
        this.data = data;
        this.peer = peer;
        this.sending = sending;
        this.signature = Signature.of(Signature.Kind.TRANSFER, data, null, Signature.NO_ROOT);
        this.ridingBytes = data.sizeBytes() <= Signature.MAX_PAYLOAD_BYTES ? data.sizeBytes() : 0;
    }

    @Override
    public Progress advance() {
        Progress progress = bulk == null ? advanceFirstMessage() : bulk.advance();
        if (progress == Progress.DONE) {
            wires.free(memory);
        }
        return progress;
    }

    private Progress advanceFirstMessage() {
        Pipe pipe = sending ? wires.to(Lane.TRANSFER, peer) : wires.from(Lane.TRANSFER, peer);
        if (memory == 0) {
            if (!pipe.isReady()) {
                return Progress.IDLE;
            }
            memory = wires.allocate(
                    Math.max(Signature.MAX_MESSAGE_BYTES, Math.min(data.sizeBytes(), wires.scratchBytes())));
            if (sending) {
                signature.write(memory);
                data.read(0, null, memory + Signature.BYTES, ridingBytes);
            }
            pipe.post(memory, sending ? Signature.BYTES + ridingBytes : Signature.MAX_MESSAGE_BYTES);
        }
        long messageBytes = pipe.poll();
        if (messageBytes == Channel.PENDING) {
            return Progress.IDLE;
        }
        if (!sending) {
            if (messageBytes != Signature.BYTES + ridingBytes || !signature.isAt(memory)) {
                throw new UsageException("the ranks disagree: rank " + peer + " sent "
                        + Signature.read(memory).tensor() + ", and rank " + wires.rank + " receives " + data
                        + "; a receive must have the type and count of its send");
            }
            data.write(0, null, memory + Signature.BYTES, ridingBytes);
        }
        if (ridingBytes == data.sizeBytes()) {
            return Progress.DONE;
        }
        bulk = Chain.transfer(wires, data, peer, sending, memory);
        return Progress.MOVED;
    }

    @Override
    public String toString() {
        return (sending ? "send(" + data + ") to rank " : "receive(" + data + ") from rank ") + peer;
    }
}
