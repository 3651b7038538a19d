package io.braid.internal.config;

import io.braid.internal.config.syntax.NcclNumber;
import io.braid.internal.config.syntax.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Turns the tuning variables of NCCL's Socket transport and of Fast Socket into Braid's settings, and explains those
 * that have no counterpart. A value that those transports accept never stops a job: one out of range is clamped.
 */
final class NcclVariables {
    /** A value as a user would type it, and the variables that it came from. */
    record Derived(String text, String source) {}

    private static final String THREADS = "NCCL_SOCKET_NTHREADS";
    private static final String SOCKETS_PER_THREAD = "NCCL_NSOCKS_PERTHREAD";
    private static final String FLOW_ENGINES = "NCCL_NUM_FLOW_ENGINE";
    private static final String FLOW_PLACEMENT = "NCCL_FLOW_PLACEMENT_ENABLE";
    private static final String MIN_ZERO_COPY = "NCCL_MIN_ZCOPY_SIZE";
    private static final String SPIN = "NCCL_THREAD_SPIN_ENABLE";
    private static final String BUSY_POLL = "NCCL_SOCK_BUSY_POLL";
    private static final String REDIALS = "Braid redials a silent peer for BRAID_PEER_TIMEOUT, and a refused connection"
            + " means that the peer is dead, since its port outlives its listeners";

    /** Both of those transports stop at 16 threads. */
    private static final int MAX_THREADS = 16;

    private static final int FAST_SOCKET_DEFAULT_THREADS = 4;

    final List<String> warnings = new ArrayList<>();
    final List<String> remarks = new ArrayList<>();

    private final Map<String, String> variables;
    private final Map<String, Derived> derived = new HashMap<>();

    NcclVariables(Map<String, String> variables) {
        this.variables = variables;
        mapThreadsAndStreams();
        mapPinning("NCCL_TX_CPU_START", TcpOptions.SEND_CPUS);
        mapPinning("NCCL_RX_CPU_START", TcpOptions.RECEIVE_CPUS);
        mapPositive("NCCL_SOCK_SEND_BUF", TcpOptions.SEND_BUFFER_BYTES);
        mapPositive("NCCL_SOCKET_SNDBUF", TcpOptions.SEND_BUFFER_BYTES);
        mapPositive("NCCL_SOCKET_RCVBUF", TcpOptions.RECEIVE_BUFFER_BYTES);
        mapPositive("NCCL_SOCK_NOTSENT_LOWAT", TcpOptions.NOT_SENT_BYTES);
        mapPositive("NCCL_DYNAMIC_CHUNK_SIZE", TcpOptions.CHUNK_BYTES);
        mapInline("NCCL_INLINE_THRESHOLD");
        mapInline("NCCL_SOCKET_INLINE");
        mapZeroCopy();
        mapPolling();
        notNeeded("NCCL_SOCKET_RETRY_CNT", REDIALS);
        notNeeded("NCCL_SOCKET_RETRY_SLEEP_MSEC", REDIALS);
        notNeeded("NCCL_SOCKET_MIN_TASKSIZE", "Braid sizes each chunk by its stream's measured rate");
        if (Config.given(variables, GroupOptions.REDUCERS) == null) {
            notNeeded("NCCL_COLLNET_ENABLE", "only reduction servers use it, and BRAID_REDUCERS names none");
        }
        notNeeded(
                "NCCL_QUEUE_SKIP",
                "Braid hands a stream to the event loop near its queue, and never redials to pick a queue;"
                        + " BRAID_RECEIVE_CPUS keeps the loops off chosen CPUs");
    }

    /** What these variables make of {@code option}; null if nothing, or if its own variable is set. */
    @Nullable
    Derived get(Option<?> option) {
        return derived.get(option.name());
    }

    private void mapThreadsAndStreams() {
        Long placement = read(FLOW_PLACEMENT);
        boolean placing = placement == null || placement != 0;
        if (placement != null) {
            set(FLOW_PLACEMENT, TcpOptions.FLOW_PLACEMENT, placing ? "on" : "off");
        }
        if (!placing) {
            notNeeded(FLOW_ENGINES, "it counts only with flow placement, as in Fast Socket");
        }
        Long engines = placing ? read(FLOW_ENGINES) : null;
        if (engines != null) {
            long count = Math.max(1, Math.min(engines, MAX_THREADS));
            setClamped(FLOW_ENGINES, TcpOptions.THREADS, count);
            setClamped(FLOW_ENGINES, TcpOptions.STREAMS, count);
        }
        long threads = Math.min(positive(THREADS), MAX_THREADS);
        long perThread = Math.min(positive(SOCKETS_PER_THREAD), Integer.MAX_VALUE);
        if (threads > 0) {
            setClamped(THREADS, TcpOptions.THREADS, threads);
        }
        if (threads > 0 || perThread > 0) {
            String source = threads == 0
                    ? SOCKETS_PER_THREAD
                    : perThread == 0 ? THREADS : THREADS + " and " + SOCKETS_PER_THREAD;
            setClamped(source, TcpOptions.STREAMS, Math.max(1, threads) * Math.max(1, perThread));
        }
    }

    /** Fast Socket pins worker i to CPU start + i. */
    private void mapPinning(String name, Option<List<Integer>> cpus) {
        Long start = read(name);
        if (start == null || start < 0) {
            noteDefault(name, start);
            return;
        }
        if (start > OptionTypes.MAX_CPU) {
            warnings.add(setting(name) + " is ignored: CPU numbers end at " + OptionTypes.MAX_CPU);
            return;
        }
        set(name, cpus, start + "-" + Math.min(start + threadCount() - 1, OptionTypes.MAX_CPU));
    }

    private int threadCount() {
        Derived mapped = get(TcpOptions.THREADS);
        String text = mapped != null ? mapped.text() : Config.given(variables, TcpOptions.THREADS);
        int threads =
                text == null ? OptionTypes.AUTO : TcpOptions.THREADS.type().parse(text);
        return threads == OptionTypes.AUTO ? FAST_SOCKET_DEFAULT_THREADS : threads;
    }

    /** People set these to have more messages sent inline, so one below Braid's default must not mean fewer. */
    private void mapInline(String name) {
        Option<Long> inline = TcpOptions.INLINE_BYTES;
        Long bytes = read(name);
        if (bytes != null && bytes > inline.type().parse(inline.defaultText())) {
            setClamped(name, inline, bytes);
        } else {
            notNeeded(
                    name,
                    "Braid sends messages of up to " + inline.name() + " (default " + inline.defaultText()
                            + ") inline");
        }
    }

    private void mapZeroCopy() {
        Long bytes = read(MIN_ZERO_COPY);
        if (bytes != null && bytes > 0) {
            setClamped(MIN_ZERO_COPY, TcpOptions.ZERO_COPY_MIN_BYTES, bytes);
        } else if (bytes != null) {
            set(MIN_ZERO_COPY, TcpOptions.ZERO_COPY, "off");
        }
    }

    private void mapPolling() {
        Long spin = read(SPIN);
        if (spin != null && spin != 0) {
            OptionTypes.Bounded<?> time = (OptionTypes.Bounded<?>) TcpOptions.SPIN.type();
            set(SPIN, TcpOptions.SPIN, time.format(time.max));
        } else {
            noteDefault(SPIN, spin);
        }
        long microseconds = Math.min(positive(BUSY_POLL), Integer.MAX_VALUE);
        if (microseconds > 0) {
            setClamped(BUSY_POLL, TcpOptions.BUSY_POLL, microseconds * 1000);
        }
    }

    private void mapPositive(String name, Option<Long> option) {
        long value = positive(name);
        if (value > 0) {
            setClamped(name, option, value);
        }
    }

    /** The value, or 0 if the variable is unset or has one of the values that mean unset. */
    private long positive(String name) {
        Long value = read(name);
        if (value != null && value > 0) {
            return value;
        }
        noteDefault(name, value);
        return 0;
    }

    private @Nullable Long read(String name) {
        String text = variables.getOrDefault(name, "");
        NcclNumber number = text.isEmpty() ? null : NcclNumber.parse(text);
        if (number == null) {
            if (!text.isEmpty()) {
                warnings.add(setting(name) + " is too large and is ignored, as in NCCL");
            }
            return null;
        }
        if (!number.whole()) {
            warnings.add(setting(name) + " is read as " + number.value() + ", as in NCCL: use a plain number");
        }
        return number.value();
    }

    private void setClamped(String source, Option<?> option, long value) {
        OptionTypes.Bounded<?> type = (OptionTypes.Bounded<?>) option.type();
        long clamped = Math.max(type.min, Math.min(value, type.max));
        if (set(source, option, type.format(clamped)) && clamped != value) {
            warnings.add(option.name() + "=" + type.format(clamped) + " is as near as Braid comes to the "
                    + type.format(value) + " from " + source);
        }
    }

    /** The first to claim an option keeps it, and Braid's own variable always comes first. */
    private boolean set(String source, Option<?> option, String text) {
        Derived earlier = get(option);
        String winner =
                Config.given(variables, option) != null ? option.name() : earlier == null ? null : earlier.source();
        if (winner != null) {
            remarks.add(winner + " wins over " + source + (earlier == null ? "" : " for " + option.name()));
            return false;
        }
        derived.put(option.name(), new Derived(text, source));
        remarks.add(option.name() + "=" + text + " follows from " + source);
        return true;
    }

    private void noteDefault(String name, @Nullable Long value) {
        if (value != null) {
            notNeeded(name, "that value leaves the choice to Braid");
        }
    }

    private void notNeeded(String name, String reason) {
        if (!variables.getOrDefault(name, "").isEmpty()) {
            remarks.add(setting(name) + " is not needed: " + reason);
        }
    }

    private String setting(String name) {
        return name + "=" + Text.shown(variables.getOrDefault(name, ""));
    }
}
