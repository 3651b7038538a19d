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

    /** When data is compressed. */
    public enum Compression {
        AUTO,
        ON,
        OFF
    }

    private static final long MIB = 1 << 20;

    public static final Option<Integer> STREAMS = new Option<>(
            "BRAID_STREAMS",
            OptionTypes.integerOrAuto(1, 64),
            "auto",
            "The number of streams of a link that carries bulk data. With auto, as many as make it faster.");

    public static final Option<Compression> COMPRESSION = new Option<>(
            "BRAID_COMPRESSION",
            OptionTypes.choice(Compression.class),
            "auto",
            "Lossless compression. With auto, only in time that the wire leaves over, and neither within a host nor"
                    + " under TLS. With on, always. Both ends must allow it.");

    public static final Option<Duration> PEER_TIMEOUT = new Option<>(
            "BRAID_PEER_TIMEOUT",
            OptionTypes.durationOrNever(Duration.ofMillis(100), Duration.ofDays(7)),
            "2min",
            "How long a peer may be frozen or unreachable before its links fail. It does"
                    + " not apply to a peer that is alive and only late with its call.");

    public static final Option<Duration> LINGER = new Option<>(
            "BRAID_LINGER",
            OptionTypes.durationOrNever(Duration.ofMillis(1), Duration.ofDays(7)),
            "7d",
            "The longest that a normal exit waits for peers to confirm the sends that have completed; 0 does not wait."
                    + " The wait for a peer also ends when BRAID_PEER_TIMEOUT gives it up.");

    public static final Option<PortRange> PORT_RANGE = new Option<>(
            "BRAID_PORT_RANGE",
            OptionTypes.portRange(),
            "any",
            "Ports to listen on. A process takes one per interface, however many links it has.");

    public static final Option<Boolean> MULTI_INTERFACE = new Option<>(
            "BRAID_MULTI_INTERFACE",
            OptionTypes.flag(),
            "on",
            "Lets a link use up to four network interfaces at once. Each must share a subnet with one of"
                    + " the peer's, or have a route to it.");

    public static final Option<Progress> PROGRESS = new Option<>(
            "BRAID_PROGRESS",
            OptionTypes.choice(Progress.class),
            "auto",
            "Which thread reads and writes the sockets while the program polls a request: the program's own"
                    + " (caller), or an event loop (threads). With auto, event loops move bulk data if there are spare"
                    + " cores.");

    public static final Option<Integer> THREADS = new Option<>(
            "BRAID_THREADS",
            OptionTypes.integerOrAuto(1, 64),
            "auto",
            "The number of event loops for bulk data, shared by all links. With auto, they start as the"
                    + " load grows, up to the number of spare cores.");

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
            "Messages up to this size are copied and sent at once, without waiting for the peer to post its"
                    + " receive. Unless this is 0, a link with a long round trip does that for larger ones too.");

    public static final Option<Long> CHUNK_BYTES = new Option<>(
            "BRAID_CHUNK_BYTES",
            OptionTypes.size(4096, 16 * MIB),
            "1MiB",
            "The size of the largest chunk. Slower streams get smaller ones.");

    public static final Option<ZeroCopy> ZERO_COPY = new Option<>(
            "BRAID_ZERO_COPY",
            OptionTypes.choice(ZeroCopy.class),
            "auto",
            "How large chunks are sent without the kernel copying them. With auto, by splice within a host,"
                    + " and by MSG_ZEROCOPY on routes where that is seen to avoid the copy.");

    public static final Option<Long> ZERO_COPY_MIN_BYTES = new Option<>(
            "BRAID_ZERO_COPY_MIN_BYTES",
            OptionTypes.size(1, 1024 * MIB),
            "32KiB",
            "The smallest chunk that is sent without a copy. If this is unset, streams slower than 100 MB/s"
                    + " always copy.");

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
            "TCP congestion control, such as cubic or bbr. With auto, the system's default between hosts."
                    + " Within a host, where pacing packets only costs time, auto picks one that does not pace.");

    public static final Option<Sockets> SOCKETS = new Option<>(
            "BRAID_SOCKETS",
            OptionTypes.choice(Sockets.class),
            "auto",
            "Netty's native epoll, or plain JDK sockets. With auto, epoll wherever it loads.");

    public static final List<Option<?>> ALL = List.of(
            STREAMS,
            COMPRESSION,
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

    /** A link notices the end of the peer timeout a heartbeat late at most. */
    private static final Duration TIMEOUT_SLACK = Duration.ofSeconds(10);

    private TcpOptions() {}

    /** Sizes on the wire tell something about the content, which TLS is there to hide. */
    public static Compression compression(Config config) {
        Compression wanted = config.get(COMPRESSION);
        return wanted == Compression.AUTO && TlsOptions.isOn(config) ? Compression.OFF : wanted;
    }

    /** A limit for an exit's wait that no link's failure would end, by which a silent peer has been given up. */
    public static Duration exitLimit(Config config) {
        Duration linger = config.get(LINGER);
        Duration givenUp = config.get(PEER_TIMEOUT).plus(TIMEOUT_SLACK);
        return config.get(PEER_TIMEOUT).isZero() || linger.compareTo(givenUp) < 0 ? linger : givenUp;
    }
}
