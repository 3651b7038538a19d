package io.braid.internal.cli.launch;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What a POSIX shell would do with a word or a program's name. */
final class Shell {
    private static final Pattern BEYOND_ASCII = Pattern.compile("[^\\p{ASCII}]+");

    private Shell() {}

    /** One word that a shell reads back as {@code text}. */
    static String quote(String text) {
        return text.matches("[\\w/.:+-]+") ? text : "'" + text.replace("'", "'\\''") + "'";
    }

    /** The executable file that {@code name} stands for. */
    static Optional<Path> find(String name) {
        String folders = name.contains("/") ? "" : System.getenv().getOrDefault("PATH", "/usr/bin:/bin");
        try {
            return Arrays.stream(folders.split(":", -1))
                    .map(folder -> Path.of(folder).resolve(name))
                    .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                    .findFirst();
        } catch (InvalidPathException e) {
            return Optional.empty();
        }
    }

    /**
     * Restores the last arguments of this process byte for byte. Under the C locale, which containers have, the JVM
     * reads and writes every byte beyond ASCII as a question mark, so a shell has to produce those bytes.
     */
    static List<String> verbatim(List<String> lastArguments) {
        if (lastArguments.stream().noneMatch(word -> BEYOND_ASCII.matcher(word).find())) {
            return lastArguments;
        }
        List<String> raw;
        try {
            String line = Files.readString(Path.of("/proc/self/cmdline"), StandardCharsets.ISO_8859_1);
            raw = List.of(line.substring(0, line.length() - 1).split("\0", -1));
        } catch (IOException e) {
            return lastArguments; // No /proc: a Mac, whose JVM always uses UTF-8.
        }
        String words = raw.subList(raw.size() - lastArguments.size(), raw.size()).stream()
                .map(word -> BEYOND_ASCII.matcher(quote(word)).replaceAll(run -> printf(run.group())))
                .collect(Collectors.joining(" "));
        return List.of("/bin/sh", "-c", "exec " + words);
    }

    /** Leaves the single quotes, prints {@code bytes} and enters them again. */
    private static String printf(String bytes) {
        String octal =
                bytes.chars().mapToObj(b -> "\\" + Integer.toOctalString(b)).collect(Collectors.joining());
        return Matcher.quoteReplacement("'\"$(printf '" + octal + "')\"'");
    }
}
