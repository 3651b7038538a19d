package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.LIMITS;

import io.braid.internal.cli.doctor.system.SystemFiles;
import io.braid.internal.cli.text.Units;
import io.braid.internal.config.Config;
import io.braid.internal.config.Option;
import io.braid.internal.config.StatsOptions;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.stats.StatsFolder;
import io.braid.internal.tcp.socket.EpollSocket;
import io.netty.channel.epoll.Epoll;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the kernel allows this user. A limit that /proc does not show is passed over. */
record LimitChecks(Config config, Path proc) {
    private static final long UNKNOWN = -1;
    private static final long UNLIMITED = Long.MAX_VALUE;
    private static final long FEWEST_DESCRIPTORS = 4096;
    private static final long LEAST_LOCKED_BYTES = 8 << 20;
    private static final long LEAST_BUFFER_BYTES = 4 << 20;
    private static final int CAP_IPC_LOCK = 14;

    List<Finding> run() {
        List<Finding> findings = new ArrayList<>();
        descriptors(findings);
        lockedMemory(findings);
        socketBuffer(findings, "send", "wmem", TcpOptions.SEND_BUFFER_BYTES);
        socketBuffer(findings, "receive", "rmem", TcpOptions.RECEIVE_BUFFER_BYTES);
        findings.add(zeroCopy());
        if (config.get(StatsOptions.STATS)) {
            findings.add(counters());
        }
        return findings;
    }

    /** A JVM raises the soft limit to the hard one, so this process's is what a rank gets. */
    private void descriptors(List<Finding> findings) {
        long limit = number("self/limits", "Max open files +(\\w+)");
        String message = "a process may open " + (limit == UNLIMITED ? "any number of" : limit) + " descriptors";
        if (limit >= FEWEST_DESCRIPTORS) {
            findings.add(LIMITS.ok(message));
        } else if (limit != UNKNOWN) {
            findings.add(LIMITS.warn(
                    message + ", so the links of a large job stay narrow or fail",
                    "ulimit -n 65536 (as root, or in limits.conf; Docker: --ulimit nofile=65536)"));
        }
    }

    private void lockedMemory(List<Finding> findings) {
        long limit = number("self/limits", "Max locked memory +(\\w+)");
        String capabilities = find("self/status", "CapEff:\\s*([0-9a-f]{1,16})");
        boolean exempt = !capabilities.isEmpty() && (Long.parseUnsignedLong(capabilities, 16) >> CAP_IPC_LOCK & 1) == 1;
        if (exempt || limit == UNLIMITED) {
            findings.add(LIMITS.ok("locked memory is unlimited"));
        } else if (limit >= LEAST_LOCKED_BYTES) {
            findings.add(LIMITS.ok("locked memory is limited to " + Units.bytes(limit)));
        } else if (limit != UNKNOWN) {
            findings.add(LIMITS.warn(
                    "locked memory is limited to " + Units.bytes(limit) + ", so zero-copy sends fall back to copying"
                            + " and RDMA cannot register buffers",
                    "ulimit -l unlimited (as root, or in limits.conf; Docker: --ulimit memlock=-1)"));
        }
    }

    private void socketBuffer(List<Finding> findings, String direction, String sysctl, Option<Long> setting) {
        long wanted = config.get(setting);
        long tuned = number("sys/net/ipv4/tcp_" + sysctl, "\\d+\\s+\\d+\\s+(\\d+)");
        long cap = number("sys/net/core/" + sysctl + "_max", "(\\d+)");
        String buffer = "a socket's " + direction + " buffer ";
        if (wanted > 0 && cap != UNKNOWN && wanted > cap) {
            findings.add(LIMITS.warn(
                    buffer + "is cut to " + Units.bytes(cap) + ", though " + config.source(setting) + " asks for "
                            + Units.bytes(wanted),
                    "unset that, or sysctl -w net.core." + sysctl + "_max=" + wanted));
        } else if (wanted > 0) {
            findings.add(LIMITS.ok(buffer + "is fixed at " + Units.bytes(wanted)));
        } else if (tuned >= LEAST_BUFFER_BYTES) {
            findings.add(LIMITS.ok(buffer + "grows to " + Units.bytes(tuned)));
        } else if (tuned != UNKNOWN) {
            findings.add(LIMITS.warn(
                    buffer + "grows to only " + Units.bytes(tuned) + ", which slows long links",
                    "sysctl -w net.ipv4.tcp_" + sysctl + "='4096 131072 16777216'"));
        }
    }

    private Finding zeroCopy() {
        if (config.get(TcpOptions.SOCKETS) == TcpOptions.Sockets.JDK
                || config.get(TcpOptions.ZERO_COPY) == TcpOptions.ZeroCopy.OFF) {
            return LIMITS.info("zero-copy is off, by BRAID_ZERO_COPY or BRAID_SOCKETS");
        }
        if (!Epoll.isAvailable()) {
            return LIMITS.warn(
                    "native epoll cannot load, so JDK sockets serve, without zero-copy: " + Epoll.unavailabilityCause(),
                    "use a build of Braid for this machine, on a file system that is not noexec");
        }
        try {
            EpollSocket socket = EpollSocket.open(false);
            boolean offered = socket.enableZeroCopy();
            socket.close(false);
            if (!offered) {
                throw new IOException("SO_ZEROCOPY has no effect");
            }
            return LIMITS.ok("the kernel offers zero-copy sends (MSG_ZEROCOPY)");
        } catch (IOException e) {
            return LIMITS.warn(
                    "the kernel refuses zero-copy sends (" + e.getMessage() + "), which costs CPU time",
                    "use Linux 4.14 or later, outside a sandbox that filters socket options");
        }
    }

    private Finding counters() {
        try {
            return LIMITS.ok("counters for braid stat go to " + StatsFolder.inFirstUsable(config, StatsFolder::path));
        } catch (IOException e) {
            return LIMITS.warn(
                    "braid stat will see nothing: " + e.getMessage(), "set BRAID_STATS_DIR to a writable folder");
        }
    }

    private long number(String file, String pattern) {
        String text = find(file, pattern);
        return text.equals("unlimited") ? UNLIMITED : text.matches("\\d{1,18}") ? Long.parseLong(text) : UNKNOWN;
    }

    private String find(String file, String pattern) {
        Matcher matcher = Pattern.compile(pattern).matcher(SystemFiles.read(proc.resolve(file)));
        return matcher.find() ? matcher.group(1) : "";
    }
}
