package io.braid.internal.stats;

import io.braid.internal.util.Log;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import org.agrona.IoUtil;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.status.CountersManager;
import org.agrona.concurrent.status.CountersReader;

/** A mapped and locked counters file of one size, written by one thread at a time. See {@link CounterFileLayout}. */
final class CounterFile {
    private final Path path;
    private final Path draft;
    private final FileChannel channel;
    private final MappedByteBuffer mapping;
    private final UnsafeBuffer header;
    private final CountersManager counters;
    private boolean revealed;
    private long sequence;
    private int allocated;

    private CounterFile(Path path, Path draft, FileChannel channel, MappedByteBuffer mapping) {
        this.path = path;
        this.draft = draft;
        this.channel = channel;
        this.mapping = mapping;
        header = new UnsafeBuffer(mapping);
        counters = new CountersManager(
                CounterFileLayout.metadata(mapping), CounterFileLayout.values(mapping), StandardCharsets.US_ASCII);
        header.putLong(0, CounterFileLayout.MAGIC);
        header.putLong(CounterFileLayout.PID_OFFSET, ProcessHandle.current().pid());
    }

    /** The file appears under {@code path}, in the place of any smaller one, when its first snapshot is complete. */
    static CounterFile create(Path path, int capacity) throws IOException {
        Path draft = path.resolveSibling(path.getFileName() + StatsFolder.DRAFT_SUFFIX);
        // A file that was too small for its first snapshot is still a draft.
        Files.deleteIfExists(draft);
        FileChannel channel = FileChannel.open(
                draft,
                Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.READ, StandardOpenOption.WRITE),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        try {
            channel.lock();
            // A hole in a mapped file is a SIGBUS once the disk is full; a write fails in good order.
            int sizeBytes = CounterFileLayout.fileBytes(capacity);
            ByteBuffer zeros = ByteBuffer.allocate(16_384);
            while (channel.position() < sizeBytes) {
                channel.write(zeros.clear().limit((int) Math.min(zeros.capacity(), sizeBytes - channel.position())));
            }
            return new CounterFile(path, draft, channel, channel.map(FileChannel.MapMode.READ_WRITE, 0, sizeBytes));
        } catch (IOException | RuntimeException e) {
            channel.close();
            Files.deleteIfExists(draft);
            throw e;
        }
    }

    int capacity() {
        return counters.capacity();
    }

    void beginSnapshot() {
        header.putLongOrdered(CounterFileLayout.SEQUENCE_OFFSET, ++sequence);
        VarHandle.storeStoreFence();
    }

    /** Gives a counter its meaning for this snapshot. */
    void describe(int id, int type, String label) {
        for (; allocated <= id; allocated++) {
            counters.allocate("");
        }
        counters.metaDataBuffer().putInt(CountersReader.metaDataOffset(id) + CountersReader.TYPE_ID_OFFSET, type);
        counters.setCounterLabel(id, label);
    }

    void extendLabel(int id, String text) {
        counters.appendToLabel(id, text);
    }

    void setBytes(int id, long bytes) {
        counters.setCounterValue(id, bytes);
    }

    void set(int id, Enum<?> field, long value) {
        counters.metaDataBuffer().putLong(CounterFileLayout.offsetOf(id, field), value);
    }

    void endSnapshot(int used, int omittedLinks) throws IOException {
        header.putLong(CounterFileLayout.TIME_OFFSET, System.currentTimeMillis());
        header.putLong(CounterFileLayout.USED_OFFSET, used);
        header.putLong(CounterFileLayout.OMITTED_OFFSET, omittedLinks);
        header.putLongOrdered(CounterFileLayout.SEQUENCE_OFFSET, ++sequence);
        if (!revealed) {
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
            revealed = true;
        }
    }

    /** Frees the memory and the descriptor; no other method but {@link #delete} may follow. */
    void close() {
        IoUtil.unmap(mapping);
        try {
            channel.close();
        } catch (IOException e) {
            Log.debug("cannot close " + path + ": " + e);
        }
    }

    void delete() {
        try {
            Files.deleteIfExists(draft);
            Files.deleteIfExists(path);
        } catch (IOException e) {
            Log.debug("cannot remove " + path + ": " + e);
        }
    }
}
