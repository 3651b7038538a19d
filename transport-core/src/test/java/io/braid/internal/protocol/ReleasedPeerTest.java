package io.braid.internal.protocol;

import static io.braid.internal.protocol.WireFuzzTest.feed;
import static io.braid.internal.protocol.WireFuzzTest.frame;
import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.protocol.striping.StreamCount;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.FrameHeader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Release 0.1.0 has the same wire version. Its senders seal chunks, and its receivers fail on a lease. */
class ReleasedPeerTest {
    private static final int MESSAGE_BYTES = 40_000;
    private static final LinkOptions OPTIONS = Simulation.options(0);
    private static final ByteBuffer PAYLOAD = ByteBuffer.allocateDirect(MESSAGE_BYTES);

    private record Frame(int type, long firstField) {}

    private final SimulatedByteStream output = new SimulatedByteStream();
    private long outputBytes;

    @Test
    void shouldCountASealedChunkOnlyWithItsSeal() {
        SimulatedEnd<InStream> host = new SimulatedEnd<>(new Random(0), false);
        Receiver receiver = new Receiver(7, host, OPTIONS, new AtomicLong(), 0);
        host.end = receiver;
        receiver.post(Memory.addressOf(PAYLOAD), MESSAGE_BYTES, 0);
        host.attach(receiver.onJoined(0, true, 1, 0), new SimulatedByteStream(), output);

        deliver(host, frame(FrameHeader.DATA, FrameHeader.SEALED | FrameHeader.ACK_NOW, 8, 0, 0, 8));
        deliver(host, new byte[8]);
        assertThat(receiver.take()).isEqualTo(Channel.PENDING);
        deliver(host, frame(FrameHeader.SEAL, 0, 0, 7, 0, 0));

        assertThat(receiver.take()).isEqualTo(8);
        assertThat(takeFrames()).endsWith(new Frame(FrameHeader.ACK, 2 * FrameHeader.HEADER_BYTES + 8));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, FrameHeader.OFFERS_LEASE})
    void shouldSendALeaseOnlyToAReceiverThatOffersOne(int ackFlags) {
        SimulatedEnd<OutStream> host = new SimulatedEnd<>(new Random(0), false);
        Sender sender = new Sender(7, host, OPTIONS, List.of(StreamCount.fixed(1)), 0);
        host.end = sender;
        sender.onTime(0);
        OutStream stream = sender.onWelcomed(host.dials.get(0), 1, 1_000_000_000, 0);
        stream.setLeasing(true);
        host.attach(stream, new SimulatedByteStream(), output);
        for (int count = 0; count < 20; count++) {
            sender.post(Memory.addressOf(PAYLOAD), MESSAGE_BYTES, 0);
        }

        List<Frame> sent = new ArrayList<>();
        for (int round = 0; round < 200; round++) {
            sent.addAll(takeFrames());
            deliver(host, frame(FrameHeader.ACK, ackFlags, 0, outputBytes, Math.min(round + 1, 20), 0));
        }

        assertThat(sender.finishedMessages()).isEqualTo(20);
        assertThat(sent.stream().anyMatch(each -> each.type() == FrameHeader.LEASE))
                .isEqualTo(ackFlags != 0);
    }

    private static void deliver(SimulatedEnd<?> host, byte[] bytes) {
        feed(host, bytes, bytes.length);
    }

    private List<Frame> takeFrames() {
        List<Frame> frames = new ArrayList<>();
        int room = 2 << 20;
        long memory = Memory.allocate(room);
        output.send(Long.MAX_VALUE, 0);
        int size = 0;
        for (int count; (count = output.read(memory + size, room - size, 0)) > 0; ) {
            size += count;
        }
        for (long at = memory; at < memory + size; ) {
            int type = FrameHeader.type(at);
            frames.add(new Frame(type, FrameHeader.a(at)));
            at += FrameHeader.HEADER_BYTES + (type == FrameHeader.ACK ? 0 : FrameHeader.length(at));
        }
        Memory.free(memory);
        outputBytes += size;
        return frames;
    }
}
