package io.braid.internal.stats;

import io.braid.internal.util.Log;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.zip.CRC32C;
import org.agrona.ExpandableArrayBuffer;
import org.agrona.concurrent.IdleStrategy;
import org.agrona.concurrent.SleepingIdleStrategy;

/**
 * A locked file that holds the latest snapshot, in the machine's byte order. Each snapshot overwrites the last in one
 * system call, and the checksum tells a reader that it has met that call. For one thread.
 *
 * <pre>
 *  0                   8             12               16
 *  | magic and version | body length | body's CRC-32C | body
 * </pre>
 *
 * The body is a row of numbers (8 bytes) and texts (a length of 4 bytes, then ASCII), in the order in which {@link
 * CounterSnapshot} reads them.
 */
final class CounterFile {
    /** Changes whenever the body does. */
    private static final long MAGIC = 0x4252_4149_4453_0005L;

    private static final int LENGTH_OFFSET = 8;
    private static final int CHECKSUM_OFFSET = 12;
    private static final int HEADER_BYTES = 16;
    private static final int FIRST_BYTES = 4096;
    private static final int MAX_READ_BYTES = 64 << 20;
    private static final int READ_ATTEMPTS = 50;

    private final Path path;
    private final Path draft;

    /** Not a channel, which an interrupt in a write would close. */
    private final RandomAccessFile out;

    private final ExpandableArrayBuffer content = new ExpandableArrayBuffer(FIRST_BYTES);
    private final CRC32C crc = new CRC32C();
    private int end = HEADER_BYTES;
    private boolean revealed;

    /** The file appears under {@code path} with its first snapshot. */
    CounterFile(Path path) throws IOException {
        this.path = path;
        draft = path.resolveSibling(path.getFileName() + StatsFolder.DRAFT_SUFFIX);
        Files.createFile(draft, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        out = new RandomAccessFile(draft.toFile(), "rw");
        try {
            out.getChannel().lock();
            // A full file system shows now, while another folder can still be chosen.
            out.write(content.byteArray());
        } catch (IOException | RuntimeException e) {
            delete();
            throw e;
        }
    }

    void put(long number) {
        content.putLong(end, number);
        end += Long.BYTES;
    }

    void put(boolean flag) {
        put(flag ? 1 : 0);
    }

    @SuppressWarnings("EnumOrdinal") // The order is the format.
    void put(Enum<?> constant) {
        put(constant.ordinal());
    }

    void put(String text) {
        end += content.putStringAscii(end, text);
    }

    /** Writes what was put since the last call. */
    void commit() throws IOException {
        crc.reset();
        crc.update(content.byteArray(), HEADER_BYTES, end - HEADER_BYTES);
        content.putLong(0, MAGIC);
        content.putInt(LENGTH_OFFSET, end - HEADER_BYTES);
        content.putInt(CHECKSUM_OFFSET, (int) crc.getValue());
        out.seek(0);
        out.write(content.byteArray(), 0, end);
        end = HEADER_BYTES;
        if (!revealed) {
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
            revealed = true;
        }
    }

    void delete() {
        try (out) {
            Files.deleteIfExists(revealed ? path : draft);
        } catch (IOException e) {
            Log.debug("cannot remove " + path + ": " + e);
        }
    }

    /** The body of one whole snapshot. */
    static ByteBuffer read(Path file) throws IOException {
        // The writer is another process, which cannot signal.
        IdleStrategy retry = new SleepingIdleStrategy(10_000_000);
        for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
            ByteBuffer copy;
            try (InputStream in = Files.newInputStream(file, LinkOption.NOFOLLOW_LINKS)) {
                copy = ByteBuffer.wrap(in.readNBytes(MAX_READ_BYTES)).order(ByteOrder.nativeOrder());
            }
            if (copy.limit() < HEADER_BYTES || copy.getLong(0) != MAGIC) {
                throw new IOException("not a counters file of this release");
            }
            int length = copy.getInt(LENGTH_OFFSET);
            if (length > 0 && length <= copy.limit() - HEADER_BYTES) {
                CRC32C found = new CRC32C();
                found.update(copy.slice(HEADER_BYTES, length));
                if ((int) found.getValue() == copy.getInt(CHECKSUM_OFFSET)) {
                    return copy.position(HEADER_BYTES);
                }
            }
            retry.idle();
        }
        throw new IOException("the file is damaged");
    }
}
