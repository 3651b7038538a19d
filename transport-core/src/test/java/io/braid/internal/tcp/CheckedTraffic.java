package io.braid.internal.tcp;

import io.braid.internal.spi.Channel;
import io.braid.internal.util.Memory;
import io.braid.testing.Await;
import io.braid.testing.Payloads;
import java.nio.ByteBuffer;
import java.util.function.LongToIntFunction;

/** Keeps numbered messages in flight at one end of a link. The receiving end checks every byte. */
final class CheckedTraffic {
    /** Inline, bulk in one chunk and bulk in several, mixed. */
    static final LongToIntFunction MIXED =
            number -> new int[] {8, 700_001, 0, 20_000, 1 << 20, 65_000, 300_000}[(int) (number % 7)];

    private static final int IN_FLIGHT = 4;
    private static final int MAX_BYTES = 1 << 20;

    final Channel channel;
    long finished;

    /** 0 for noise, or {@link Payloads#COMPRESSIBLE}. */
    long kind;

    private final boolean sending;
    private final LongToIntFunction sizeOf;
    private final ByteBuffer[] buffers = new ByteBuffer[IN_FLIGHT];
    private long posted;

    CheckedTraffic(Channel channel, boolean sending, LongToIntFunction sizeOf) {
        this.channel = channel;
        this.sending = sending;
        this.sizeOf = sizeOf;
        for (int i = 0; i < IN_FLIGHT; i++) {
            buffers[i] = ByteBuffer.allocateDirect(MAX_BYTES);
        }
        channel.keepReachable(this);
    }

    /** Does what can be done without waiting, and tells whether {@code count} messages have finished. */
    boolean advanceTo(long count) {
        while (posted < count && posted - finished < IN_FLIGHT) {
            ByteBuffer buffer = buffer(posted);
            if (sending) {
                Payloads.fill(buffer, kind + posted, sizeOf.applyAsInt(posted));
            }
            channel.post(Memory.addressOf(buffer), buffer.limit());
            posted++;
        }
        long size = finished < posted ? channel.poll() : Channel.PENDING;
        if (size != Channel.PENDING) {
            int expected = sizeOf.applyAsInt(finished);
            if (size != expected || !(sending || Payloads.matches(buffer(finished), kind + finished, expected))) {
                throw new AssertionError("message " + finished + " is wrong; it has " + size + " bytes");
            }
            finished++;
        }
        return finished >= count;
    }

    ByteBuffer buffer(long number) {
        return buffers[(int) (number % IN_FLIGHT)];
    }

    /** Runs both ends until {@code more} further messages have arrived. More are left in flight. */
    static void pass(CheckedTraffic out, CheckedTraffic in, int more) {
        long goal = in.finished + more;
        Await.until(more + " more messages arrive", () -> {
            long before = in.finished;
            for (int i = 0; i < 100 && in.finished == before; i++) {
                out.advanceTo(Long.MAX_VALUE);
                in.advanceTo(Long.MAX_VALUE);
            }
            return in.finished >= goal;
        });
    }
}
