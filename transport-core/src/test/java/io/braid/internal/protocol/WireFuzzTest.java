package io.braid.internal.protocol;

import io.braid.BraidException;
import io.braid.internal.codec.CodingPolicy;
import io.braid.internal.codec.WireRate;
import io.braid.internal.protocol.count.StreamCount;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.CloseFrame;
import io.braid.internal.wire.Endpoint;
import io.braid.internal.wire.FrameHeader;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.ListenerAddress;
import io.braid.internal.wire.ListenerAddressTest;
import io.braid.internal.wire.MalformedException;
import io.braid.internal.wire.Secret;
import io.braid.testing.Fuzzing;
import io.braid.testing.Repeats;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Feeds any bytes to the parsers of addresses, greetings and frames. The first byte chooses which. */
public class WireFuzzTest {
    private static final int RECEIVE_BYTES = 300;

    /** Unchecked, as a peer that means harm gets its checksums right. */
    private static final LinkOptions OPTIONS =
            new LinkOptions(0, 32 << 10, 1 << 20, 16 << 10, false, false, CodingPolicy.Mode.ALWAYS);

    private static final ByteBuffer SPACE = ByteBuffer.allocateDirect(40_000);
    private static final Greeting.Hello HELLO = new Greeting.Hello(
            Greeting.Kind.OPEN,
            true,
            true,
            0,
            0,
            1,
            2,
            3,
            new Secret(4, 5),
            new Secret(6, 7),
            new Endpoint(new byte[4], 1),
            "host",
            new byte[3]);

    @Test
    void shouldNeitherCrashNorWriteOutOfBounds(@TempDir Path scratch) throws Exception {
        Fuzzing.run(
                WireFuzzTest.class,
                Repeats.of(60_000),
                scratch,
                List.of(
                        seed(0, ListenerAddressTest.LARGEST.encode()),
                        seed(1, HELLO.encode()),
                        seed(1, Greeting.Reply.ended(new CloseFrame(0, 1, 2, 3)).encode()),
                        seed(2, frame(FrameHeader.DATA, FrameHeader.INLINE, 8, 2, 0, 8), new byte[8]),
                        seed(2, frame(FrameHeader.DATA, FrameHeader.ACK_NOW, 8, 0, 8, 16), new byte[8]),
                        seed(2, codedZeros()),
                        seed(2, frame(FrameHeader.PING, 1, 0, 1, 0, 0), frame(FrameHeader.RETIRE, 1, 0, 1, 0, 0)),
                        seed(3, frame(FrameHeader.ACK, 0, 0, 56, 2, 0), frame(FrameHeader.RETIRED, 0, 0, 0, 56, 0)),
                        seed(3, frame(FrameHeader.CLOSE, 0, 0, 1, 0, 0))));
    }

    public static void fuzzerTestOneInput(byte[] input) {
        if (input.length <= Greeting.PREAMBLE_BYTES) {
            return;
        }
        byte[] bytes = Arrays.copyOfRange(input, 1, input.length);
        try {
            switch (input[0] & 3) {
                case 0 -> ListenerAddress.decode(bytes);
                case 1 -> greet(bytes, (input[0] & 4) != 0);
                case 2 -> receive(bytes, 1 + ((input[0] & 0xff) >> 2) * 8);
                default -> acknowledge(bytes);
            }
        } catch (BraidException | MalformedException expected) {
            // A typed refusal is the right answer to bad input.
        }
    }

    private static void greet(byte[] bytes, boolean asReply) throws MalformedException {
        Greeting.version(bytes);
        byte[] body =
                Arrays.copyOfRange(bytes, Greeting.PREAMBLE_BYTES, Greeting.PREAMBLE_BYTES + Greeting.bodyBytes(bytes));
        if (asReply) {
            Greeting.Reply.decode(body).refusal();
        } else {
            Greeting.Hello.decode(body).encode();
        }
    }

    /** Two streams take turns, so that their chunks can collide. */
    private static void receive(byte[] bytes, int turnBytes) {
        SimulatedEnd<InStream> host = new SimulatedEnd<>(new Random(0), false);
        Receiver receiver = new Receiver(1, host, OPTIONS, new AtomicLong(), 0);
        host.end = receiver;
        long space = Memory.addressOf(SPACE);
        Memory.fill(space, 4L * RECEIVE_BYTES, (byte) 0);
        receiver.post(space + RECEIVE_BYTES, RECEIVE_BYTES, 0);
        for (int id = 0; id < 2; id++) {
            host.attach(receiver.onJoined(id, true, 1, 0), new SimulatedByteStream(), new SimulatedByteStream());
        }
        try {
            feed(host, bytes, turnBytes);
            receiver.post(space + 2 * RECEIVE_BYTES, RECEIVE_BYTES, 0);
            for (long size = receiver.take(); size != Channel.PENDING; size = receiver.take()) {
                SimulatedCallers.check(size >= 0 && size <= RECEIVE_BYTES, "a size beyond the receive");
            }
        } finally {
            SimulatedCallers.check(receiver.earlyBytes() <= FrameHeader.CREDIT_BYTES, "the stash outgrew the credit");
            for (int i = 0; i < RECEIVE_BYTES; i++) {
                SimulatedCallers.check(
                        SPACE.get(i) == 0 && SPACE.get(3 * RECEIVE_BYTES + i) == 0, "a write out of bounds");
            }
            receiver.close();
            host.step(0);
        }
    }

    private static void acknowledge(byte[] bytes) {
        SimulatedEnd<OutStream> host = new SimulatedEnd<>(new Random(0), false);
        Sender sender = new Sender(1, host, OPTIONS, List.of(StreamCount.fixed(2)), new WireRate(), 0);
        host.end = sender;
        sender.onTime(0);
        host.attach(
                sender.onWelcomed(host.dials.get(0), 1, 1_000_000_000, 0),
                new SimulatedByteStream(),
                new SimulatedByteStream());
        sender.post(Memory.addressOf(SPACE), 8, 0);
        sender.post(Memory.addressOf(SPACE), SPACE.capacity(), 0);
        host.step(0);
        try {
            feed(host, bytes, FrameHeader.HEADER_BYTES);
            SimulatedCallers.check(sender.finishedMessages() <= 2, "more sends finished than were posted");
        } finally {
            sender.close();
            host.step(0);
        }
    }

    private static void feed(SimulatedEnd<?> host, byte[] bytes, int turnBytes) {
        UnsafeBuffer wire = new UnsafeBuffer(Memory.allocate(bytes.length), bytes.length);
        wire.putBytes(0, bytes);
        for (int at = 0; at < bytes.length && !host.sockets.isEmpty(); at += turnBytes) {
            SimulatedByteStream in = host.sockets.get(at / turnBytes % host.sockets.size()).in;
            in.write(wire.addressOffset() + at, Math.min(turnBytes, bytes.length - at));
            in.send(Long.MAX_VALUE, 0);
            host.step(at);
        }
        Memory.free(wire.addressOffset());
    }

    private static byte[] frame(int type, int flags, int length, long a, long b, long c) {
        return ByteBuffer.allocate(FrameHeader.HEADER_BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(type | flags << 8)
                .putInt(length)
                .putLong(a)
                .putLong(b)
                .putLong(c)
                .array();
    }

    /** A block of 64 bytes, in four planes that each have only their usual byte. */
    private static byte[] codedZeros() {
        ByteBuffer chunk = ByteBuffer.allocate(FrameHeader.HEADER_BYTES + 20).order(ByteOrder.LITTLE_ENDIAN);
        chunk.put(frame(FrameHeader.DATA, FrameHeader.ACK_NOW, 20, 0, 0, 64)).putInt(32, 64);
        while (chunk.hasRemaining()) {
            chunk.putInt(1 << 28 | 1).put((byte) 0);
        }
        return chunk.array();
    }

    private static byte[] seed(int parser, byte[]... parts) {
        ByteBuffer out = ByteBuffer.allocate(1000).put((byte) (parser | 0xf8));
        for (byte[] part : parts) {
            out.put(part);
        }
        return Arrays.copyOf(out.array(), out.position());
    }
}
