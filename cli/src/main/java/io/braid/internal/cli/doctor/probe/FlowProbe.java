package io.braid.internal.cli.doctor.probe;

import io.braid.WaitTimeoutException;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Deadline;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.agrona.concurrent.YieldingIdleStrategy;

/**
 * Measures one direction from its sending end. A <i>flow</i> is a link of one stream whose sends complete only when
 * the peer has them. All flows run together, and then the slowest and the fastest each run alone: TCP shares a full
 * link unevenly, so only a flow that is slow alone has a bad path.
 */
final class FlowProbe {
    private static final int MIN_MESSAGE_BYTES = 8 << 10;
    private static final long MIN_PHASE_NS = 500_000_000;
    private static final long MAX_PHASE_NS = 4_000_000_000L;

    /** TCP's window and the messages both need many round trips to grow. */
    private static final int PHASE_ROUND_TRIPS = 40;

    private final Engine engine;
    private final long memory;
    private final Duration timeout;
    private final long phaseNs;
    private long sentBytes;

    private static final class Flow {
        final Channel link;
        int open;
        long bytes;

        Flow(Channel link) {
            this.link = link;
        }
    }

    /** What the engine says of its sending links. */
    private static final class SendingLinks implements StatsSink {
        boolean allTcp = true;
        long retransmits;
        private boolean sending;

        static SendingLinks of(Engine engine) {
            SendingLinks links = new SendingLinks();
            engine.report(links);
            return links;
        }

        @Override
        public void link(LinkStats link) {
            sending = link.sending;
            allTcp &= link.backend.equals("tcp");
        }

        @Override
        public void stream(StreamStats stream) {
            retransmits += sending ? stream.retransmits : 0;
        }
    }

    FlowProbe(Engine engine, long memory, Duration timeout, long roundTripNs) {
        this.engine = engine;
        this.memory = memory;
        this.timeout = timeout;
        phaseNs = Math.max(MIN_PHASE_NS, Math.min(MAX_PHASE_NS, PHASE_ROUND_TRIPS * roundTripNs));
    }

    static boolean usesTcp(Engine engine) {
        return SendingLinks.of(engine).allTcp;
    }

    FlowRates measure(List<Channel> links) {
        List<Flow> flows = links.stream().map(Flow::new).toList();
        long together = send(flows);
        if (flows.size() == 1) {
            return FlowRates.only(together);
        }
        Flow slowest = Collections.min(flows, Comparator.comparingLong(flow -> flow.bytes));
        Flow fastest = Collections.max(flows, Comparator.comparingLong(flow -> flow.bytes));
        // Flows that compete fill the queues, and so cause losses of their own.
        long retransmitsBefore = SendingLinks.of(engine).retransmits;
        sentBytes = 0;
        long fast = send(List.of(fastest));
        long slow = send(List.of(slowest));
        if (FlowRates.isFarBelow(slow, fast)) {
            // A busy core or one timeout can spoil so short a measurement.
            slow = Math.max(slow, send(List.of(slowest)));
        }
        fast = Math.max(fast, slow);
        long retransmits = Math.max(0, SendingLinks.of(engine).retransmits - retransmitsBefore);
        return new FlowRates(Math.max(together, fast), fast, slow, sentBytes, retransmits);
    }

    /** Runs the flows for one phase, and returns their rate in its second half, in bytes per second. */
    private long send(List<Flow> flows) {
        long startNs = System.nanoTime();
        long fromNs = startNs;
        long toNs = startNs;
        long counted = 0;
        int open = 0;
        Deadline deadline = Deadline.after(timeout);
        flows.forEach(flow -> flow.bytes = 0);
        do {
            for (Flow flow : flows) {
                boolean running = toNs - startNs < phaseNs;
                for (; running && flow.open < LinkProbe.WINDOW; flow.open++, open++) {
                    flow.link.post(memory, messageBytes(flow));
                }
                long sizeBytes = flow.link.poll();
                if (sizeBytes == Channel.PENDING) {
                    continue;
                }
                flow.open--;
                open--;
                sentBytes += sizeBytes;
                deadline = Deadline.after(timeout);
                if (running) {
                    flow.bytes += sizeBytes;
                    if (toNs - startNs < phaseNs / 2) {
                        fromNs = toNs;
                        counted = 0;
                    }
                    toNs = System.nanoTime();
                    counted += sizeBytes;
                }
            }
            if (deadline.passed()) {
                throw new WaitTimeoutException(
                        "data for " + flows.get(0).link.peer() + " did not get through within " + deadline);
            }
            YieldingIdleStrategy.INSTANCE.idle();
        } while (open > 0 || toNs - startNs < phaseNs);
        return (long) (counted * 1e9 / Math.max(1, toNs - fromNs));
    }

    /** At most half as much is in flight as has arrived, so that even a very slow flow ends soon after its phase. */
    private static long messageBytes(Flow flow) {
        return Math.max(MIN_MESSAGE_BYTES, Math.min(LinkProbe.BULK_BYTES, flow.bytes / (2 * LinkProbe.WINDOW)));
    }
}
