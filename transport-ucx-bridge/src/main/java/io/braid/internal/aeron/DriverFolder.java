package io.braid.internal.aeron;

import io.braid.BraidException;
import io.braid.UsageException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.UserPrincipal;
import java.util.Comparator;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The private folder of one media driver, and the room in it. Its owner holds a file lock, which the kernel drops
 * however the process ends, so the next driver on the host can tell and remove what a killed process left.
 */
final class DriverFolder implements AutoCloseable {
    static final int MIN_TERM_BYTES = 64 * 1024;

    private static final int MAX_TERM_BYTES = 4 << 20;
    private static final long MIB = 1 << 20;

    /** The driver's command, counter, error and loss files at the smallest sizes that it allows. */
    private static final long DRIVER_BYTES = 10 * MIB;

    /** Mapped files end in SIGBUS when their file system is full, and other processes take from it too. */
    private static final long SPARE_BYTES = 2 * MIB;

    /** No link takes more than this share of the free room, so links get smaller before any is refused. */
    private static final int SHARES = 16;

    private static final int TERMS_PER_LOG = 3;
    private static final String PREFIX = "braid-aeron-";
    private static final String LOCK = "owner.lock";
    private static final String DRIVER = "driver";

    /** Closing any descriptor of a file drops the process's lock on it, so its own folders are known by name. */
    private static final String OWN_PREFIX = PREFIX + ProcessHandle.current().pid() + "-"
            + ProcessHandle.current()
                    .info()
                    .startInstant()
                    .map(t -> t.toEpochMilli())
                    .orElse(0L) + "-";

    private final Path parent;
    private final Path root;
    private final FileChannel lock;

    DriverFolder(Path parent) {
        this.parent = parent.toAbsolutePath();
        try {
            // A temporary directory is one that only its owner can enter.
            root = Files.createTempDirectory(this.parent, OWN_PREFIX + UUID.randomUUID());
            lock = FileChannel.open(root.resolve(LOCK), StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
        } catch (IOException e) {
            throw new UsageException("Aeron cannot make its folder in " + parent + " (" + e
                    + "): name a writable folder in BRAID_AERON_DIR");
        }
        try {
            removeAbandoned();
            requireRoom("to start", DRIVER_BYTES + SPARE_BYTES);
            lock.lock();
            // An empty lock file is one whose owner has not got this far.
            lock.write(ByteBuffer.allocate(1));
        } catch (IOException e) {
            close();
            throw new UsageException("Aeron cannot lock " + root.resolve(LOCK) + " (" + e
                    + "): name a folder on a local file system in BRAID_AERON_DIR");
        } catch (BraidException e) {
            close();
            throw e;
        }
    }

    /** Aeron's own directory. Its name is unique, so a peer that sees it shares this file system. */
    Path driverDirectory() {
        return root.resolve(DRIVER);
    }

    /** The term length for one more link. */
    int nextTermBytes() {
        long freeBytes = requireRoom("for another link", TERMS_PER_LOG * MIN_TERM_BYTES + SPARE_BYTES);
        long termBytes = Long.highestOneBit(freeBytes / SHARES / TERMS_PER_LOG);
        return (int) Math.max(MIN_TERM_BYTES, Math.min(MAX_TERM_BYTES, termBytes));
    }

    private long requireRoom(String purpose, long neededBytes) {
        long freeBytes = parent.toFile().getUsableSpace();
        if (freeBytes < neededBytes) {
            throw noRoom(purpose, neededBytes, freeBytes);
        }
        return freeBytes;
    }

    /** For a start that ran out of room although it was there a moment before. */
    UsageException noRoomToStart() {
        return noRoom("to start", DRIVER_BYTES + SPARE_BYTES, parent.toFile().getUsableSpace());
    }

    private UsageException noRoom(String purpose, long neededBytes, long freeBytes) {
        return new UsageException("Aeron needs " + (neededBytes + MIB - 1) / MIB + " MiB in " + parent + " " + purpose
                + ", and " + freeBytes / MIB + " MiB are free: enlarge it (docker run --shm-size), or name another"
                + " folder in BRAID_AERON_DIR");
    }

    private void removeAbandoned() {
        try (DirectoryStream<Path> folders = Files.newDirectoryStream(parent, PREFIX + "*")) {
            UserPrincipal self = Files.getOwner(root);
            for (Path folder : folders) {
                if (!folder.getFileName().toString().startsWith(OWN_PREFIX) && isAbandoned(folder, self)) {
                    delete(folder);
                }
            }
        } catch (IOException e) {
            // What cannot be listed cannot be tidied, and does not stop this driver.
        }
    }

    private static boolean isAbandoned(Path folder, UserPrincipal self) {
        try {
            if (!Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS)
                    || !Files.getOwner(folder, LinkOption.NOFOLLOW_LINKS).equals(self)) {
                return false;
            }
            try (FileChannel file = FileChannel.open(folder.resolve(LOCK), StandardOpenOption.WRITE)) {
                return file.size() > 0 && file.tryLock() != null;
            }
        } catch (NoSuchFileException noLock) {
            // Its owner's exit has removed all but a file that came at the last moment.
            return Files.exists(folder.resolve(DRIVER));
        } catch (IOException | IllegalStateException e) {
            return false;
        }
    }

    /** Files that are mapped live on until they are unmapped. */
    void delete() {
        delete(root);
    }

    void deleteOnExit() {
        try (Stream<Path> files = Files.walk(root)) {
            files.forEach(file -> file.toFile().deleteOnExit());
        } catch (IOException | UncheckedIOException | IllegalStateException e) {
            // The files are being deleted already.
        }
    }

    private static void delete(Path folder) {
        try (Stream<Path> files = Files.walk(folder)) {
            files.sorted(Comparator.reverseOrder())
                    .forEach(file -> file.toFile().delete());
        } catch (IOException | UncheckedIOException e) {
            // Another process is removing it too, or has done so.
        }
    }

    @Override
    public void close() {
        delete();
        try {
            lock.close();
        } catch (IOException e) {
            // Nothing was written that anybody reads.
        }
    }
}
