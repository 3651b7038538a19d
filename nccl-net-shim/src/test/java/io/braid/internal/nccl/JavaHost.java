package io.braid.internal.nccl;

import com.sun.jna.Native;
import com.sun.management.ThreadMXBean;
import io.netty.channel.epoll.Epoll;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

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

        // The first rounds widen the link and load classes. A cost per message shows in the median too.
        long[] bytes = new long[15];
        Arrays.setAll(bytes, round -> allocatedBy(100) - allocatedBy(0));
        Arrays.sort(bytes);
        System.out.println("bytes allocated: " + bytes[bytes.length / 2]);
        System.out.println("the host's epoll works: " + Epoll.isAvailable());
        for (String mapping : Files.readAllLines(Path.of("/proc/self/maps"))) {
            if (mapping.contains("r-xp") && mapping.contains("libnetty")) {
                System.out.println("mapped: " + mapping.substring(mapping.indexOf('/')));
            }
        }
    }
}
