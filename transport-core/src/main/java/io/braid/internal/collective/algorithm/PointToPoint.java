package io.braid.internal.collective.algorithm;

import io.braid.collective.RankMismatchException;
import io.braid.internal.collective.pipeline.PipelinePlanner;
import io.braid.internal.collective.pipeline.RankContext;
import io.braid.internal.collective.progress.LinkPurpose;
import io.braid.internal.collective.progress.OperationPhase;
import io.braid.internal.collective.progress.Peer;
import io.braid.internal.collective.progress.PeerLink;
import io.braid.internal.collective.reduce.TensorView;
import io.braid.internal.spi.Channel;
import io.braid.internal.stats.OperationTimes;
import org.jspecify.annotations.Nullable;

/** One end of a send and its receive: a signature, with small data in the same message or large data following. */
final class PointToPoint implements OperationPhase {
    private record Description(CallSignature signature, Peer peer, boolean sending) implements OperationTimes.Named {
        @Override
        public String method() {
            return sending ? "send" : "receive";
        }

        @Override
        public String toString() {
            return method() + "(" + signature.tensor() + (sending ? ") to " : ") from ") + peer;
        }
    }

    private final RankContext context;
    private final PipelinePlanner pipelines;
    private final TensorView data;
    private final Peer peer;
    private final boolean sending;
    private final CallSignature signature;
    private final long inlineBytes;
    private long memory;
    private @Nullable OperationPhase bulk;

    PointToPoint(
            RankContext context,
            PipelinePlanner pipelines,
            CallSignature signature,
            TensorView data,
            Peer peer,
            boolean sending) {
        this.context = context;
        this.pipelines = pipelines;
        this.data = data;
        this.peer = peer;
        this.sending = sending;
        this.signature = signature;
        this.inlineBytes = data.sizeBytes() <= CallSignature.MAX_PAYLOAD_BYTES ? data.sizeBytes() : 0;
    }

    @Override
    public Progress advance() {
        Progress progress = bulk == null ? advanceFirstMessage() : bulk.advance();
        if (progress == Progress.DONE) {
            context.scratch().free(memory);
        }
        return progress;
    }

    private Progress advanceFirstMessage() {
        PeerLink link = sending
                ? context.links.to(LinkPurpose.POINT_TO_POINT, peer)
                : context.links.from(LinkPurpose.POINT_TO_POINT, peer);
        if (memory == 0) {
            if (!link.isReady()) {
                return Progress.IDLE;
            }
            memory = context.scratch()
                    .allocate(Math.max(CallSignature.MAX_MESSAGE_BYTES, pipelines.pointToPointBytes(data)));
            if (sending) {
                signature.write(memory);
                data.read(0, null, memory + CallSignature.BYTES, inlineBytes);
            }
            link.post(memory, sending ? CallSignature.BYTES + inlineBytes : CallSignature.MAX_MESSAGE_BYTES);
        }
        long messageBytes = link.poll();
        if (messageBytes == Channel.PENDING) {
            return Progress.IDLE;
        }
        if (!sending) {
            if (messageBytes != CallSignature.BYTES + inlineBytes || !signature.isAt(memory)) {
                throw new RankMismatchException("the ranks disagree: " + peer + " sent "
                        + CallSignature.read(memory).tensor() + ", and rank " + context.rank + " receives "
                        + signature.tensor()
                        + "; a receive must have the type and count of its send");
            }
            data.write(0, null, memory + CallSignature.BYTES, inlineBytes);
        }
        if (inlineBytes == data.sizeBytes()) {
            return Progress.DONE;
        }
        bulk = pipelines.pointToPoint(data, peer, sending, memory);
        return Progress.MOVED;
    }

    /** Names the operation without holding its tensor. */
    Object description() {
        return new Description(signature, peer, sending);
    }
}
