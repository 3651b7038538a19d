package io.braid.internal.bridge.link;

import io.braid.internal.spi.LinkRole;
import io.braid.internal.spi.NegotiatingEngine;
import io.braid.internal.spi.StatsSink;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The live bridged links. Reports them in place of their control links, beside the TCP engine's other links. */
public final class BridgedLinks implements StatsSink {
    private final boolean copies;
    private final List<BridgedChannel> live = new ArrayList<>();
    private final LinkStats link = new LinkStats();
    private final Totals retired = new Totals();
    private final Totals sum = new Totals();
    private final Object reporting = new Object();
    private final List<BridgedChannel> reported = new ArrayList<>();
    private @Nullable StatsSink target;
    private boolean hidingStreams;
    private boolean closed;

    public BridgedLinks(boolean copies) {
        this.copies = copies;
    }

    /** False once the engine closes. */
    public synchronized boolean add(BridgedChannel channel) {
        return !closed && live.add(channel);
    }

    /** Takes no more links, and returns those that it has. */
    public synchronized List<BridgedChannel> close() {
        closed = true;
        return live();
    }

    /** The caller holds the channel's lock, as that is never taken after this object's. */
    synchronized void retire(BridgedChannel channel) {
        if (live.remove(channel)) {
            LinkStats last = new LinkStats();
            channel.describe(last);
            count(last, retired);
        }
    }

    public synchronized List<BridgedChannel> live() {
        return List.copyOf(live);
    }

    public void report(NegotiatingEngine tcp, StatsSink sink) {
        synchronized (reporting) {
            target = sink;
            tcp.report(this);
        }
    }

    @Override
    public void link(LinkStats tcp) {
        hidingStreams = tcp.role == LinkRole.BACKEND_CONTROL;
        if (!hidingStreams) {
            Objects.requireNonNull(target).link(tcp);
        }
    }

    @Override
    public boolean wantsStreams() {
        return Objects.requireNonNull(target).wantsStreams();
    }

    @Override
    public void stream(StreamStats stream) {
        if (!hidingStreams) {
            Objects.requireNonNull(target).stream(stream);
        }
    }

    @Override
    public void totals(Totals tcp) {
        StatsSink sink = Objects.requireNonNull(target);
        sum.copyFrom(tcp);
        synchronized (this) {
            for (int i = 0; i < live.size(); i++) {
                reported.add(live.get(i));
            }
            sum.messagesSent += retired.messagesSent;
            sum.messagesReceived += retired.messagesReceived;
            sum.bytesSent += retired.bytesSent;
            sum.bytesReceived += retired.bytesReceived;
            sum.copiedBytes += retired.copiedBytes;
            sum.zeroCopyBytes += retired.zeroCopyBytes;
        }
        for (int i = 0; i < reported.size(); i++) {
            reported.get(i).describe(link);
            count(link, sum);
            sink.link(link);
        }
        reported.clear();
        // No backend compresses.
        sum.wireBytesSent += sum.bytesSent - tcp.bytesSent;
        sum.wireBytesReceived += sum.bytesReceived - tcp.bytesReceived;
        sink.totals(sum);
    }

    private void count(LinkStats stats, Totals totals) {
        if (stats.sending) {
            totals.messagesSent += stats.messages;
            totals.bytesSent += stats.bytes;
            totals.copiedBytes += copies ? stats.bytes : 0;
            totals.zeroCopyBytes += copies ? 0 : stats.bytes;
        } else {
            totals.messagesReceived += stats.messages;
            totals.bytesReceived += stats.bytes;
        }
    }
}
