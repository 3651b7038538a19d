package io.braid.internal.config;

import io.braid.internal.config.syntax.PortRange;
import java.time.Duration;
import java.util.List;

/** The settings of the TCP transport. */
public final class TcpOptions {
    /** Who reads and writes the sockets. */
    public enum Progress {
        AUTO,
        CALLER,
        THREADS
    }

    /** Which socket implementation runs. */
    public enum Sockets {
        AUTO,
        EPOLL,
        JDK
    }

    /** How bulk data gets from the caller's memory into a socket. */
    public enum ZeroCopy {
        AUTO,
        MSG_ZEROCOPY,
        SPLICE,
        OFF
    }

    private static final long MIB = 1 << 20;

    public static final Option<Integer> STREAMS = new Option<>(
            "BRAID_STREAMS",
            OptionTypes.integerOrAuto(1, 64),
            "auto",
            "Streams of a link that carries bulk data. With auto, one until trials show that more carry more.");

    public static final Option<Duration> PEER_TIMEOUT = new Option<>(
            "BRAID_PEER_TIMEOUT",
            OptionTypes.durationOrNever(Duration.ofMillis(100), Duration.ofDays(7)),
            "2min",
            "How long a peer may be frozen or unreachable before its links fail; 0 waits for ever. A peer that is"
                    + " merely late never counts.");

    public static final Option<Duration> LINGER = new Option<>(
            "BRAID_LINGER",
            OptionTypes.durationOrNever(Duration.ofMillis(1), Duration.ofDays(7)),
            "10s",
            "How long a normal exit waits for a paused or unreachable peer to confirm the sends that have completed; 0"
                    + " does not wait.");

    public static final Option<PortRange> PORT_RANGE = new Option<>(
            "BRAID_PORT_RANGE",
            OptionTypes.portRange(),
            "any",
            "Ports to listen on. A process takes one per interface, however many links it has.");

    public static final Option<Boolean> MULTI_INTERFACE = new Option<>(
            "BRAID_MULTI_INTERFACE",
            OptionTypes.flag(),
            "on",
            "Lets one link stripe over up to four interfaces, where a subnet or a route joins one at each end.");

    public static final Option<Progress> PROGRESS = new Option<>(
            "BRAID_PROGRESS",
            OptionTypes.choice(Progress.class),
            "auto",
            "Who moves the bytes while the caller polls: the caller, Braid's threads, or with auto the threads for"
                    + " bulk data when cores are spare.");

    public static final Option<Integer> THREADS = new Option<>(
            "BRAID_THREADS",
            OptionTypes.integerOrAuto(1, 64),
            "auto",
            "Event loops for bulk data, shared by all links. With auto, started as the load needs, up to the spare cores.");

    public static final Option<Duration> SPIN = new Option<>(
            "BRAID_SPIN",
            OptionTypes.durationOrNever(Duration.ofNanos(1000), Duration.ofHours(1)),
            "2ms",
            "How long an event loop for bulk data keeps polling after its last work; 0 sleeps at once. Unless this"
                    + " is set, a loop with little work sleeps sooner.");

    public static final Option<List<Integer>> SEND_CPUS = new Option<>(
            "BRAID_SEND_CPUS",
            OptionTypes.cpuList(),
            "none",
            "CPUs to pin the event loops that send bulk data to, one each.");

    public static final Option<List<Integer>> RECEIVE_CPUS = new Option<>(
            "BRAID_RECEIVE_CPUS",
            OptionTypes.cpuList(),
            "none",
            "CPUs to pin the event loops that receive bulk data to, one each.");

    public static final Option<Boolean> FLOW_PLACEMENT = new Option<>(
            "BRAID_FLOW_PLACEMENT",
            OptionTypes.flag(),
            "on",
            "Gives each incoming stream to the event loop nearest the CPU that handles its receive queue.");

    public static final Option<Long> INLINE_BYTES = new Option<>(
            "BRAID_INLINE_BYTES",
            OptionTypes.size(0, 65_536),
            "32KiB",
            "Messages up to this size are copied and sent without waiting for their receive. So are larger ones on a"
                    + " long link that needs it, unless this is 0.");

    public static final Option<Long> CHUNK_BYTES = new Option<>(
            "BRAID_CHUNK_BYTES",
            OptionTypes.size(4096, 16 * MIB),
            "1MiB",
            "The largest chunk. Below it, each chunk is sized by its stream's measured rate.");

    public static final Option<ZeroCopy> ZERO_COPY = new Option<>(
            "BRAID_ZERO_COPY",
            OptionTypes.choice(ZeroCopy.class),
            "auto",
            "How large chunks avoid the kernel's send copy. With auto, splice within a host, and MSG_ZEROCOPY on"
                    + " routes where the kernel then really saves the copy.");

    public static final Option<Long> ZERO_COPY_MIN_BYTES = new Option<>(
            "BRAID_ZERO_COPY_MIN_BYTES",
            OptionTypes.size(1, 1024 * MIB),
            "32KiB",
            "The smallest chunk sent without a copy. Unless this is set, only streams above 100 MB/s do that.");

    public static final Option<Long> SEND_BUFFER_BYTES = new Option<>(
            "BRAID_SEND_BUFFER_BYTES", OptionTypes.size(0, 1024 * MIB), "0", "SO_SNDBUF; 0 lets the kernel tune it.");

    public static final Option<Long> RECEIVE_BUFFER_BYTES = new Option<>(
            "BRAID_RECEIVE_BUFFER_BYTES",
            OptionTypes.size(0, 1024 * MIB),
            "0",
            "SO_RCVBUF; 0 lets the kernel tune it.");

    public static final Option<Long> NOT_SENT_BYTES = new Option<>(
            "BRAID_NOT_SENT_BYTES",
            OptionTypes.size(0, 1024 * MIB),
            "0",
            "TCP_NOTSENT_LOWAT; 0 keeps the system's value.");

    public static final Option<Duration> BUSY_POLL = new Option<>(
            "BRAID_BUSY_POLL",
            OptionTypes.durationOrNever(Duration.ofNanos(1000), Duration.ofSeconds(1)),
            "0",
            "SO_BUSY_POLL: how long a read polls the device's queue; 0 keeps the system's value.");

    public static final Option<String> CONGESTION = new Option<>(
            "BRAID_CONGESTION",
            OptionTypes.text(),
            "auto",
            "TCP congestion control, such as cubic or bbr. With auto, the system's choice, but an unpaced one within"
                    + " a host, where pacing only costs time.");

    public static final Option<Sockets> SOCKETS = new Option<>(
            "BRAID_SOCKETS",
            OptionTypes.choice(Sockets.class),
            "auto",
            "Netty's native epoll, or plain JDK sockets. With auto, epoll wherever it loads.");

    public static final List<Option<?>> ALL = List.of(
            STREAMS,
            PEER_TIMEOUT,
            LINGER,
            PORT_RANGE,
            MULTI_INTERFACE,
            PROGRESS,
            THREADS,
            SPIN,
            SEND_CPUS,
            RECEIVE_CPUS,
            FLOW_PLACEMENT,
            INLINE_BYTES,
            CHUNK_BYTES,
            ZERO_COPY,
            ZERO_COPY_MIN_BYTES,
            SEND_BUFFER_BYTES,
            RECEIVE_BUFFER_BYTES,
            NOT_SENT_BYTES,
            BUSY_POLL,
            CONGESTION,
            SOCKETS);

    private TcpOptions() {}
}
