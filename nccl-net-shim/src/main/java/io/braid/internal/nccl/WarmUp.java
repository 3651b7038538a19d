package io.braid.internal.nccl;

import io.braid.BraidException;
import io.braid.internal.Engines;
import io.braid.internal.codec.CodecWarmUp;
import io.braid.internal.config.Config;
import io.braid.internal.config.Option;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Threads;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Sends messages over a private loopback link while NCCL is still setting itself up, so that the JVM has loaded and
 * compiled the data path before the first operation. Only speed depends on it.
 */
final class WarmUp {
    /** Enough for the JIT to be told of each method, and to get through them while this thread shares its core. */
    private static final int ROUNDS = 150;

    /** Inline and bulk messages. Those of a round are in flight together. */
    private static final long[] SIZES = {8, 4 << 10, 36 << 10, 36 << 10, 36 << 10, 8};

    private static final long BUFFER_BYTES = 36 << 10;
    private static final Duration LIMIT = Duration.ofSeconds(3);

    private final Deadline deadline = Deadline.after(LIMIT);
    private final Thread thread = Threads.daemon("braid-warm-up", this::run);
    private final long[] sends = new long[SIZES.length];
    private final long[] receives = new long[SIZES.length];
    private final Map<String, String> variables =
            new HashMap<>(Map.of("BRAID_PROGRESS", "caller", "BRAID_ZERO_COPY", "off", "BRAID_STREAMS", "4"));

    private final boolean compresses;

    /** Of the user's settings its link takes only those of TLS. */
    WarmUp(Config settings) {
        compresses = TcpOptions.compression(settings) != TcpOptions.Compression.OFF;
        for (Option<?> option : TlsOptions.ALL) {
            variables.put(option.name(), Objects.requireNonNullElse(settings.variable(option.name()), ""));
        }
    }

    void start() {
        try {
            thread.start();
        } catch (OutOfMemoryError e) {
            Log.debug("no thread for the warm-up: " + e.getMessage());
        }
    }

    /** Afterwards it holds no descriptor and no core that a real link could want. */
    void await() {
        Threads.join(thread, deadline);
    }

    private void run() {
        long memory = Memory.allocate(2 * BUFFER_BYTES);
        Memory.fill(memory, 2 * BUFFER_BYTES, (byte) 0);
        if (compresses) {
            CodecWarmUp.start();
        }
        try (Engine engine = Engines.openOnLoopback(Config.of(variables))) {
            PluginContext context = ResourceTable.add(new PluginContext(engine));
            try {
                exchange(context, memory);
            } finally {
                context.close();
            }
        } catch (BraidException e) {
            Log.debug("the warm-up ended early: " + e.getMessage());
        } finally {
            Memory.free(memory);
        }
    }

    private void exchange(PluginContext context, long memory) {
        ListenComm listener = context.listen(0, memory);
        Comm sender = null;
        Comm receiver = null;
        while (sender == null || receiver == null) {
            checkDeadline();
            sender = sender != null ? sender : context.connect(0, memory);
            receiver = receiver != null ? receiver : listener.accept();
        }
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < SIZES.length; i++) {
                receives[i] = JniEntryPoints.receive(receiver.id(), 1, memory + BUFFER_BYTES, SIZES[i], round % 2 == 0);
                sends[i] = JniEntryPoints.send(sender.id(), memory, SIZES[i]);
            }
            for (int i = 0; i < SIZES.length; i++) {
                while (isOpen(sends[i]) || isOpen(receives[i])) {
                    checkDeadline();
                    sends[i] = test(sends[i]);
                    receives[i] = test(receives[i]);
                }
            }
        }
    }

    private static boolean isOpen(long request) {
        return request > 0 && (request & ResultCodes.FINISHED) == 0;
    }

    private static long test(long request) {
        return isOpen(request) && JniEntryPoints.test(request) == ResultCodes.NOTHING ? request : ResultCodes.FINISHED;
    }

    private void checkDeadline() {
        if (deadline.passed()) {
            throw new BraidException("it took more than " + Deadline.describe(LIMIT.toNanos()));
        }
    }
}
