package io.braid.internal.protocol.sweep;

import io.braid.internal.protocol.LinkEnd;
import io.braid.internal.protocol.LinkIo;
import io.braid.internal.protocol.Stream;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.IoVector;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.agrona.BufferUtil;

/** Joins one end of the real protocol to modelled connections. Headers travel, and payloads only take up room. */
final class ModelledEnd<S extends Stream> implements LinkIo {
    /** No run of headers is longer. */
    private static final int MAX_COPIED_BYTES = 3072;

    private static final int TIMER_SLACK_NS = 500_000;

    /** What has been written to one direction of a connection and not read. */
    @SuppressWarnings("ArrayRecordComponent") // Segments are never compared.
    private record Segment(byte[] content, int bytes) {}

    /** One end of a connection. */
    final class Socket {
        final S stream;
        final TcpModel out;
        ModelledEnd<?>.Socket peer;
        private final ArrayDeque<Segment> input = new ArrayDeque<>();
        private int segmentOffset;
        private long arrived;
        private long read;
        private boolean outputDue = true;

        Socket(S stream, TcpModel out) {
            this.stream = stream;
            this.out = out;
            stream.attach(this);
            sockets.add(this);
        }

        void onArrived(long position) {
            arrived = position;
            service();
        }

        void onReset() {
            if (sockets.contains(this)) {
                end.onStreamError(stream, "reset");
                service();
            }
        }

        private void read() {
            while (read < arrived && !stream.isAborted()) {
                Segment segment = input.element();
                int count =
                        (int) Math.min(Math.min(arrived - read, stream.readLength()), segment.bytes - segmentOffset);
                if (segment.content != null) {
                    Memory.copy(
                            segment.content,
                            BufferUtil.ARRAY_BASE_OFFSET + segmentOffset,
                            null,
                            stream.readAddress(),
                            count);
                }
                read += count;
                segmentOffset += count;
                if (segmentOffset == segment.bytes) {
                    input.remove();
                    segmentOffset = 0;
                }
                end.onRead(stream, count, network.clockNs());
            }
        }

        private void write() {
            IoVector output = stream.output();
            long before = output.writtenBytes();
            while (outputDue && peer != null && !stream.isAborted()) {
                outputDue = false;
                for (end.fill(stream, 0); !output.isEmpty(); output.consume(output.length(0))) {
                    byte[] content = output.length(0) > MAX_COPIED_BYTES ? null : new byte[output.length(0)];
                    if (content != null) {
                        Memory.copy(null, output.address(0), content, BufferUtil.ARRAY_BASE_OFFSET, content.length);
                    }
                    peer.input.add(new Segment(content, output.length(0)));
                }
            }
            if (output.writtenBytes() > before) {
                out.write(output.writtenBytes() - before);
            }
        }
    }

    final List<Socket> sockets = new ArrayList<>();
    LinkEnd<S> end;
    Runnable onProgress = () -> {};
    private final SwitchedNetwork network;
    private final Events events;
    private final SwitchedNetwork.Host host;
    private final Consumer<Dial> dialer;
    private long timerNs = Long.MAX_VALUE;
    private boolean serviceQueued;

    ModelledEnd(SwitchedNetwork network, SwitchedNetwork.Host host, Consumer<Dial> dialer) {
        this.host = host;
        this.events = network.events;
        this.network = network;
        this.dialer = dialer;
    }

    /** Does all that is possible now. */
    void service() {
        if (host.runsAtNs() > events.nowNs) {
            serviceSoon();
            return;
        }
        for (int i = 0; i < sockets.size(); i++) {
            sockets.get(i).read();
        }
        if (events.nowNs >= end.dueNs()) {
            end.onTime(network.clockNs());
        }
        for (int i = sockets.size() - 1; i >= 0; i--) {
            if (sockets.get(i).stream.isAborted()) {
                close(sockets.remove(i));
            }
        }
        for (int i = 0; i < sockets.size(); i++) {
            sockets.get(i).write();
        }
        if (end.dueNs() < timerNs && !end.isEnded()) {
            long dueNs = end.dueNs();
            timerNs = dueNs;
            events.at(dueNs + network.random.nextInt(TIMER_SLACK_NS), () -> {
                if (timerNs == dueNs) {
                    timerNs = Long.MAX_VALUE;
                    service();
                }
            });
        }
        onProgress.run();
    }

    /** For callers, which may be running inside {@link #service}. */
    void serviceSoon() {
        if (!serviceQueued) {
            serviceQueued = true;
            events.at(host.runsAtNs(), () -> {
                serviceQueued = false;
                service();
            });
        }
    }

    private void close(Socket socket) {
        socket.out.close();
        if (socket.peer != null) {
            events.at(events.nowNs + network.oneWayNs, socket.peer::onReset);
        }
        end.onStreamClosed(socket.stream, events.nowNs);
    }

    @Override
    public void outputReady(Stream stream) {
        if (stream.attachment() instanceof ModelledEnd<?>.Socket socket) {
            socket.outputDue = true;
        }
    }

    @Override
    public void abort(Stream stream) {
        serviceSoon();
    }

    @Override
    public void dial(Dial dial) {
        dialer.accept(dial);
    }

    @Override
    public void timerMoved() {}

    @Override
    public void progressed() {}
}
