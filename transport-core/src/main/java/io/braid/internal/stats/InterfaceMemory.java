package io.braid.internal.stats;

import io.braid.internal.config.Config;
import io.braid.internal.config.StatsOptions;
import io.braid.internal.spi.Device;
import io.braid.internal.util.Log;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.agrona.concurrent.AtomicBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A few bytes that all of one user's processes share for one address, in a file beside their counters. No process
 * knows that it is the last, so the file stays, and must hold nothing that the next job could be misled by.
 */
public final class InterfaceMemory {
    private InterfaceMemory() {}

    /** A process that publishes no counters gets memory of its own. */
    public static AtomicBuffer open(Config config, Device device, int sizeBytes) {
        String name = device.address().getHostAddress() + ".interface";
        try {
            if (config.get(StatsOptions.STATS)) {
                return StatsFolder.inFirstUsable(
                        config, folder -> map(folder.path().resolve(name), sizeBytes));
            }
        } catch (IOException | RuntimeException e) {
            Log.debug("cannot share memory: " + e.getMessage());
        }
        return new UnsafeBuffer(ByteBuffer.allocateDirect(sizeBytes));
    }

    private static AtomicBuffer map(Path file, int sizeBytes) throws IOException {
        try (FileChannel channel =
                FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            // A hole in a mapped file is a SIGBUS once the disk is full. This byte lies behind those that may be in
            // use.
            channel.write(ByteBuffer.allocate(1), sizeBytes);
            return new UnsafeBuffer(channel.map(FileChannel.MapMode.READ_WRITE, 0, sizeBytes));
        }
    }
}
