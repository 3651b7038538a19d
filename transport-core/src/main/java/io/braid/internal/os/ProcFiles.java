package io.braid.internal.os;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/** Reads the small text files of the kernel. Everything has an answer where /proc and /sys are missing. */
public final class ProcFiles {

    private ProcFiles() {}

    /** The host's name, found without asking a name server, or empty. */
    public static String hostName() {
        String name = read("/proc/sys/kernel/hostname").strip();
        return name.isEmpty() ? System.getenv().getOrDefault("HOSTNAME", "") : name;
    }

    /** The rest of the line that starts with {@code label}, or empty. */
    public static String field(String file, String label) {
        String text = read(file);
        int start = text.indexOf(label);
        int end = text.indexOf('\n', start);
        return start < 0 || end < 0
                ? ""
                : text.substring(start + label.length(), end).strip();
    }

    public static long leadingNumber(String text, long otherwise) {
        int digits = 0;
        while (digits < Math.min(text.length(), 18) && text.charAt(digits) >= '0' && text.charAt(digits) <= '9') {
            digits++;
        }
        return digits == 0 ? otherwise : Long.parseLong(text, 0, digits, 10);
    }

    /** Empty if it cannot be read. */
    public static String read(String file) {
        try (InputStream in = new FileInputStream(file)) {
            return new String(in.readNBytes(1 << 16), StandardCharsets.UTF_8);
        } catch (IOException e) {
            return "";
        }
    }
}
