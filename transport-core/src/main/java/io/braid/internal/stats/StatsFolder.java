package io.braid.internal.stats;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.braid.internal.config.Config;
import io.braid.internal.config.StatsOptions;
import io.braid.internal.os.ProcFiles;
import io.braid.internal.util.Log;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One user's private folder of counters files. Its parent is shared, so whatever stands under its name counts only if
 * it is a real folder that this user alone can enter.
 *
 * <p>A process keeps a lock on its file. That tells the living from the dead where process ids cannot: across
 * containers, and after an id has been used again.
 */
public record StatsFolder(Path path) {
    static final String SUFFIX = ".counters";

    /** A file has this suffix until it is locked and filled. */
    static final String DRAFT_SUFFIX = ".draft";

    private static final long DRAFT_LIFE_MS = 60_000;
    private static final int USER_ID = userId();

    /** Starts the names of this process's files. Containers that share the folder may have the same process ids. */
    private static final String OWN_PREFIX = ProcessHandle.current().pid() + "-" + pidNamespace() + "-";

    /** Where this user's processes would publish, in the order of their preference. */
    public static List<StatsFolder> candidates(Config config) {
        String chosen = config.get(StatsOptions.STATS_DIR);
        List<StatsFolder> folders = new ArrayList<>();
        for (String parent : chosen.isEmpty() ? List.of("/dev/shm", "/tmp") : List.of(chosen)) {
            folders.add(new StatsFolder(Path.of(parent, "braid-" + USER_ID)));
        }
        return folders;
    }

    /** What a process does in its folder. */
    public interface Use<T> {
        T in(StatsFolder folder) throws IOException;
    }

    /** Prepares and uses each of the {@link #candidates} until that works. */
    public static <T> T inFirstUsable(Config config, Use<T> use) throws IOException {
        List<String> failures = new ArrayList<>();
        for (StatsFolder folder : candidates(config)) {
            try {
                folder.prepare();
                return use.in(folder);
            } catch (IOException e) {
                failures.add(folder.path + " (" + e + ")");
            }
        }
        throw new IOException("cannot make a file in " + String.join(" or ", failures));
    }

    /** Makes the folder if it is missing, and removes the files of dead processes. */
    public void prepare() throws IOException {
        try {
            Files.createDirectory(
                    path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        } catch (FileAlreadyExistsException e) {
            // Whether it can be trusted is checked next, as for a new one.
        }
        liveFiles();
    }

    Path newFile() {
        return path.resolve(
                OWN_PREFIX + Long.toHexString(ThreadLocalRandom.current().nextLong()) + SUFFIX);
    }

    /** The files of other running processes. Those of dead ones are removed on the way. */
    public List<Path> liveFiles() throws IOException {
        Map<String, Object> status = Files.readAttributes(path, "unix:isDirectory,uid,mode", NOFOLLOW_LINKS);
        if (!Boolean.TRUE.equals(status.get("isDirectory"))
                || !Integer.valueOf(USER_ID).equals(status.get("uid"))
                || !(status.get("mode") instanceof Integer mode && (mode & 0b000_111_111) == 0)) {
            throw new IOException(path + " is not a folder of mode 700 that belongs to user " + USER_ID);
        }
        // Closing any descriptor of a file drops this process's lock on it, so its own files must not be opened.
        List<Path> live = new ArrayList<>();
        try (DirectoryStream<Path> files = Files.newDirectoryStream(path)) {
            for (Path file : files) {
                if (!file.getFileName().toString().startsWith(OWN_PREFIX) && survivesSweep(file)) {
                    live.add(file);
                }
            }
        }
        live.sort(null);
        return live;
    }

    private static boolean survivesSweep(Path file) {
        String name = file.getFileName().toString();
        try {
            if (!Files.isRegularFile(file, NOFOLLOW_LINKS)) {
                return false;
            }
            if (name.endsWith(SUFFIX)) {
                if (isLocked(file)) {
                    return true;
                }
                Files.deleteIfExists(file);
            } else if (name.endsWith(DRAFT_SUFFIX)
                    && System.currentTimeMillis()
                                    - Files.getLastModifiedTime(file).toMillis()
                            > DRAFT_LIFE_MS) {
                Files.deleteIfExists(file);
            }
        } catch (IOException e) {
            Log.debug("skipping " + file + ", which is gone or unreadable: " + e);
        }
        return false;
    }

    private static boolean isLocked(Path file) throws IOException {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, NOFOLLOW_LINKS)) {
            return channel.tryLock(0, Long.MAX_VALUE, true) == null;
        } catch (OverlappingFileLockException e) {
            return false; // Another thread here holds the lock that it got for the same test.
        }
    }

    private static String pidNamespace() {
        try {
            return Files.getAttribute(Path.of("/proc/self/ns/pid"), "unix:ino").toString();
        } catch (IOException | RuntimeException e) {
            return "0";
        }
    }

    /** The user's name will not do: in a container there often is none. */
    private static int userId() {
        try {
            String ids = ProcFiles.field("/proc/self/status", "Uid:");
            return ids.isEmpty()
                    ? (Integer) Files.getAttribute(Path.of(System.getProperty("user.home")), "unix:uid")
                    : Integer.parseUnsignedInt(ids.split("\t", -1)[1]);
        } catch (IOException | RuntimeException e) {
            return -1; // No folder belongs to this id, so none is trusted.
        }
    }
}
