package io.braid.internal.nccl;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;

/** Runs in a host's own JVM beside the plugin's. It uses the JDK's native libraries, and makes HotSpot raise SIGSEGV. */
final class SecondJvmProgram {
    private SecondJvmProgram() {}

    static void run() throws IOException {
        try (ServerSocketChannel server = ServerSocketChannel.open()) {
            server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            SocketChannel.open(server.getLocalAddress()).close();
        }
        int[][] rows = new int[1000][1];
        rows[0] = null;
        int faults = 0;
        for (int i = 0; i < 1000 * rows.length; i++) {
            try {
                rows[i % rows.length][0]++;
            } catch (NullPointerException e) {
                faults++;
            }
        }
        System.gc();
        System.out.println("the host's Java caught " + faults + " faults");
    }
}
