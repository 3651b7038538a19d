package io.braid.internal.nccl;

import com.sun.jna.Native;
import com.sun.management.ThreadMXBean;
import io.netty.channel.epoll.Epoll;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;

/** A host with its own JVM, Netty and JNA, and none of Braid on its class path. Arguments: traffic library, plugin. */
public final class JavaHost {
    private JavaHost() {}

    private static native void traffic_load(String plugin);

    private static native void traffic_open();

    private static native void traffic_transfer(int messageCount, int sizeBytes);

    /** Includes the cost of measuring. */
    private static long allocatedBy(int bulkMessageCount) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadAllocatedBytes();
        traffic_transfer(20 * bulkMessageCount, 8);
        traffic_transfer(bulkMessageCount, 256 << 10);
        return threads.getCurrentThreadAllocatedBytes() - before;
    }

    public static void main(String[] arguments) throws IOException {
        Epoll.ensureAvailability();
        Native.register(JavaHost.class, arguments[0]);
        traffic_load(arguments[1]);
        traffic_open();

        // A round in which the link widens or a class is loaded does allocate; a cost per message shows in every one.
        long leastBytes = Long.MAX_VALUE;
        for (int round = 0; round < 20 && leastBytes > 0; round++) {
            leastBytes = Math.min(leastBytes, allocatedBy(100) - allocatedBy(0));
        }
        System.out.println("bytes allocated: " + leastBytes);
        System.out.println("the host's epoll works: " + Epoll.isAvailable());
        for (String mapping : Files.readAllLines(Path.of("/proc/self/maps"))) {
            if (mapping.contains("r-xp") && mapping.contains("libnetty")) {
                System.out.println("mapped: " + mapping.substring(mapping.indexOf('/')));
            }
        }
    }
}
