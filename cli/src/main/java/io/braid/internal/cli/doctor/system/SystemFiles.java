package io.braid.internal.cli.doctor.system;

import io.braid.internal.util.Log;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Looks at files that may be missing or closed to this user, which counts as finding nothing. */
public final class SystemFiles {
    private SystemFiles() {}

    public static String read(Path file) {
        try {
            return Files.readString(file, StandardCharsets.ISO_8859_1);
        } catch (IOException e) {
            return "";
        }
    }

    /** The entries of a folder that match a glob, by name. */
    static List<Path> list(Path folder, String glob) {
        List<Path> found = new ArrayList<>();
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, glob)) {
            entries.forEach(found::add);
        } catch (IOException | DirectoryIteratorException e) {
            return List.of();
        }
        found.sort(null);
        return found;
    }

    /** The paths in a variable such as PATH. Those that this locale cannot spell are left out. */
    static List<Path> paths(@Nullable String list) {
        List<Path> paths = new ArrayList<>();
        for (String entry : list == null || list.isEmpty() ? new String[0] : list.split(":", -1)) {
            path(entry).ifPresent(paths::add);
        }
        return paths;
    }

    public static Optional<Path> path(String name) {
        try {
            return Optional.of(Path.of(name).toAbsolutePath());
        } catch (InvalidPathException e) {
            Log.debug("skipping " + name + ": " + e.getReason());
            return Optional.empty();
        }
    }

    /** With every link resolved, as far as the file exists. */
    public static Path real(Path file) {
        try {
            return file.toRealPath();
        } catch (IOException e) {
            return file;
        }
    }
}
