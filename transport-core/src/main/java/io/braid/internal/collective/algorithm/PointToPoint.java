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
    /** Names the operation without holding its tensor. */
    record Call(CallSignature signature, Peer peer, boolean sending) implements OperationTimes.Named {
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
    private final Call call;
    private final long inlineBytes;
    private long memory;
    private @Nullable OperationPhase bulk;

    PointToPoint(RankContext context, PipelinePlanner pipelines, Call call, TensorView data) {
        this.context = context;
        this.pipelines = pipelines;
        this.data = data;
        this.call = call;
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
        PeerLink link = call.sending
                ? context.links.to(LinkPurpose.POINT_TO_POINT, call.peer)
                : context.links.from(LinkPurpose.POINT_TO_POINT, call.peer);
        if (memory == 0) {
            if (!link.isReady()) {
                return Progress.IDLE;
            }
            memory = context.scratch()
                    .allocate(Math.max(CallSignature.MAX_MESSAGE_BYTES, pipelines.pointToPointBytes(data)));
            if (call.sending) {
                call.signature.write(memory);
                data.read(0, null, memory + CallSignature.BYTES, inlineBytes);
            }
            link.post(memory, call.sending ? CallSignature.BYTES + inlineBytes : CallSignature.MAX_MESSAGE_BYTES);
        }
        long messageBytes = link.poll();
        if (messageBytes == Channel.PENDING) {
            return Progress.IDLE;
        }
        if (!call.sending) {
            if (messageBytes != CallSignature.BYTES + inlineBytes || !call.signature.isAt(memory)) {
                throw new RankMismatchException("the ranks disagree: " + call.peer + " sent "
                        + CallSignature.read(memory).tensor() + ", and rank " + context.rank + " receives "
                        + call.signature.tensor()
                        + "; a receive must have the type and count of its send");
            }
            data.write(0, null, memory + CallSignature.BYTES, inlineBytes);
        }
        if (inlineBytes == data.sizeBytes()) {
            return Progress.DONE;
        }
        bulk = pipelines.pointToPoint(data, call.peer, call.sending, memory);
        return Progress.MOVED;
    }
}
