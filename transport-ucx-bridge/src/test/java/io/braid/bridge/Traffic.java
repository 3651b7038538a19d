package io.braid.bridge;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.StatsSink;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** One end of a link whose messages hold a pattern that depends on their number, which the receiver checks. */
public final class Traffic {
    private static final int GUARD_BYTES = 256;
    private static final byte BLANK = 0x5a;

    private record Buffer(long number, long address, long sizeBytes) {}

    private final Channel channel;
    private final boolean sending;
    private final ArrayDeque<Buffer> open = new ArrayDeque<>();
    private final ArrayDeque<Long> polledSizes = new ArrayDeque<>();
    private long posted;
    private boolean registering;

    public Traffic(Channel channel, boolean sending) {
        this.channel = channel;
        this.sending = sending;
    }

    public static Traffic accept(Acceptor acceptor) {
        return new Traffic(await(acceptor::accept, acceptor::signalOnProgress), false);
    }

    public static Traffic connect(Engine engine, byte[] address) {
        Channel channel = engine.connect(0, address);
        return new Traffic(await(() -> channel.isConnected() ? channel : null, channel::signalOnProgress), true);
    }

    /** Makes a link, passes a few messages, and returns the backend that each end reports. */
    public static List<String> tryLink(Engine from, Engine to) {
        try (Acceptor acceptor = to.listen(0);
                Channel channel = from.connect(0, acceptor.address())) {
            // Posted before the backend is chosen.
            Traffic sender = new Traffic(channel, true);
            sender.post(0, 100, 300_000);
            Traffic receiver = accept(acceptor);
            try (Channel end = receiver.channel()) {
                receiver.post(0, 100, 300_000);
                if (!receiver.awaitAll().equals(sender.awaitAll())) {
                    throw new IllegalStateException("the sizes differ");
                }
                List<String> backends = new ArrayList<>();
                backends.add(lastOf(backends(from), "to"));
                backends.add(lastOf(backends(to), "from"));
                return backends;
            }
        }
    }

    private static String lastOf(List<String> links, String direction) {
        return links.stream()
                // A link that fell back to TCP also counts the few bytes of its handshake.
                .filter(link -> link.matches(".* " + direction + " 30[01][0-9]{3}"))
                .map(link -> link.substring(0, link.indexOf(' ')))
                .reduce("none of " + links, (first, second) -> second);
    }

    /** Each link in the engine's report, like "ucx to 100": its backend, its direction and its bytes. */
    public static List<String> backends(Engine engine) {
        List<String> links = new ArrayList<>();
        engine.report(new StatsSink() {
            @Override
            public void totals(Totals totals) {}

            @Override
            public void link(LinkStats link) {
                links.add(link.backend + (link.sending ? " to " : " from ") + link.bytes);
            }

            @Override
            public void stream(StreamStats stream) {}
        });
        return links;
    }

    public Channel channel() {
        return channel;
    }

    /** From now on each buffer is registered while its request is open. */
    void registerBuffers() {
        registering = true;
    }

    public void post(long... sizesBytes) {
        for (long sizeBytes : sizesBytes) {
            Buffer buffer = new Buffer(posted++, Memory.allocate(sizeBytes + GUARD_BYTES), sizeBytes);
            Memory.fill(buffer.address(), sizeBytes + GUARD_BYTES, BLANK);
            for (long i = 0; sending && i < sizeBytes; i++) {
                Memory.putByte(buffer.address() + i, pattern(buffer, i));
            }
            if (registering) {
                channel.register(buffer.address(), sizeBytes);
            }
            channel.post(buffer.address(), sizeBytes);
            open.add(buffer);
        }
    }

    private static byte pattern(Buffer buffer, long index) {
        return (byte) (((index + buffer.number() * 7919) * 0x9e3779b97f4a7c15L) >>> 56);
    }

    /** Polls for this long, and then stops without telling the link. What finishes is kept for {@link #awaitAll}. */
    public void pollFor(Duration time) {
        Deadline deadline = Deadline.after(time);
        do {
            Long sizeBytes = poll();
            if (sizeBytes != null) {
                polledSizes.add(sizeBytes);
            }
        } while (!deadline.passed());
    }

    /** Waits for every open request, and returns their sizes. */
    public List<Long> awaitAll() {
        List<Long> sizes = new ArrayList<>();
        while (!open.isEmpty()) {
            long sizeBytes =
                    polledSizes.isEmpty() ? await(this::poll, channel::signalOnProgress) : polledSizes.remove();
            Buffer buffer = open.remove();
            for (long i = 0; !sending && i < buffer.sizeBytes() + GUARD_BYTES; i++) {
                if (Memory.getByte(buffer.address() + i) != (i < sizeBytes ? pattern(buffer, i) : BLANK)) {
                    throw new IllegalStateException("byte " + i + " of message " + buffer.number() + " is wrong");
                }
            }
            if (registering) {
                channel.deregister(buffer.address(), buffer.sizeBytes());
            }
            // A backend that still reads a send's memory now delivers the wrong bytes.
            Memory.fill(buffer.address(), buffer.sizeBytes(), BLANK);
            Memory.free(buffer.address());
            sizes.add(sizeBytes);
        }
        return sizes;
    }

    /** Polls until the link throws. */
    public void awaitFailure() {
        while (true) {
            await(this::poll, channel::signalOnProgress);
        }
    }

    void deregisterOpenBuffers() {
        open.forEach(buffer -> channel.deregister(buffer.address(), buffer.sizeBytes()));
    }

    /** Overwrites the memory of the requests that never completed, as a caller who has it back may. */
    void scrub() {
        open.forEach(buffer -> Memory.fill(buffer.address(), buffer.sizeBytes(), BLANK));
    }

    /** Whether that memory, and the guard behind it, is still blank. */
    boolean isUntouched() {
        for (Buffer buffer : open) {
            for (long i = 0; i < buffer.sizeBytes() + GUARD_BYTES; i++) {
                if (Memory.getByte(buffer.address() + i) != BLANK) {
                    return false;
                }
            }
        }
        return true;
    }

    private Long poll() {
        long sizeBytes = channel.poll();
        return sizeBytes == Channel.PENDING ? null : sizeBytes;
    }

    private static <T> T await(Supplier<T> attempt, Consumer<Wakeup> announce) {
        Deadline deadline = Deadline.after(Duration.ofSeconds(60));
        try (Wakeup wakeup = new Wakeup()) {
            for (T result = attempt.get(); ; result = attempt.get()) {
                if (result == null) {
                    announce.accept(wakeup);
                    result = attempt.get();
                }
                if (result != null) {
                    return result;
                }
                if (!wakeup.await(deadline)) {
                    throw new IllegalStateException("nothing happened within " + deadline);
                }
            }
        }
    }
}
