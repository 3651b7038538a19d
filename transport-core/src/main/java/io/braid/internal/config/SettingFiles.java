package io.braid.internal.config;

import io.braid.UsageException;
import io.braid.internal.util.Exceptions;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;

/** Reads the small text files that settings name. No error shows any of their content. */
public final class SettingFiles {
    private static final int MAX_BYTES = 1 << 20;

    private SettingFiles() {}

    /**
     * The content of the file that {@code option} names.
     *
     * @throws UsageException if the file cannot be read; the message names the setting and the cure
     */
    public static String read(Config config, Option<String> option) {
        try {
            Path file = Path.of(config.get(option));
            // Opening a pipe could wait for ever, and it could not be read a second time.
            if (!Files.readAttributes(file, BasicFileAttributes.class).isRegularFile()) {
                throw unusable(config, option, "is not a regular file: name the file itself");
            }
            try (InputStream in = Files.newInputStream(file)) {
                byte[] bytes = in.readNBytes(MAX_BYTES + 1);
                if (bytes.length > MAX_BYTES) {
                    throw unusable(config, option, "has more than 1 MiB, which is the limit: name the right file");
                }
                return decode(bytes);
            }
        } catch (NoSuchFileException e) {
            throw unusable(config, option, "does not exist: put the file there on every node, or correct the path");
        } catch (AccessDeniedException e) {
            String user = System.getProperty("user.name");
            throw unusable(config, option, "may not be read by the user " + user + ": change its owner or its mode");
        } catch (IOException | InvalidPathException e) {
            throw unusable(config, option, "cannot be read (" + Exceptions.reason(e) + "): correct the path");
        }
    }

    /** An error that says {@code problem} of the setting and its file. */
    public static UsageException unusable(Config config, Option<String> option, String problem) {
        return new UsageException(option.name() + "=" + config.text(option) + " " + problem);
    }

    /** Windows PowerShell writes UTF-16 with a byte order mark. */
    private static String decode(byte[] bytes) {
        int mark = bytes.length < 2 ? 0 : (bytes[0] & 0xff) << 8 | (bytes[1] & 0xff);
        return new String(bytes, mark == 0xfffe || mark == 0xfeff ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8);
    }
}
