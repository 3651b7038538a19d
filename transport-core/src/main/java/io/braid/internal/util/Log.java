package io.braid.internal.util;

import java.lang.System.Logger.Level;
import java.util.Map;

/** Where Braid's log lines go: {@link System.Logger} "io.braid", unless the NCCL plugin has put its own sink here. */
public final class Log {
    /** Takes finished lines. A line is text, never a format. */
    @FunctionalInterface
    public interface Sink {
        void write(Level level, String line);
    }

    private static final int MAX_REMEMBERED_LINES = 1024;
    private static final Map<String, Level> said = new BoundedMap<>(MAX_REMEMBERED_LINES);
    private static volatile Sink sink = new SystemSink();

    private Log() {}

    /** Sends every later line to {@code target}, and returns the sink that it replaces. */
    public static Sink redirect(Sink target) {
        Sink previous = sink;
        sink = target;
        return previous;
    }

    public static void debug(String line) {
        write(Level.DEBUG, line);
    }

    public static void info(String line) {
        write(Level.INFO, line);
    }

    public static void warn(String line) {
        write(Level.WARNING, line);
    }

    /** Writes {@code line} unless it is among the 1,024 different lines that were given here most recently. */
    public static void once(Level level, String line) {
        boolean known;
        synchronized (said) {
            known = said.put(line, level) != null;
        }
        if (!known) {
            write(level, line);
        }
    }

    /** Replaces control characters, so that a peer's or a user's text cannot forge a line or steer a terminal. */
    public static String printable(String text) {
        StringBuilder clean = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            clean.append(Character.isISOControl(c) ? '?' : c);
        }
        return clean.toString();
    }

    private static void write(Level level, String line) {
        try {
            sink.write(level, printable(line));
        } catch (RuntimeException | Error broken) {
            // The JDK's logger opens files for its first line, and so fails just when descriptors have run out.
            if (level.getSeverity() >= Level.WARNING.getSeverity()) {
                System.err.println("Braid: " + printable(line));
            }
        }
    }

    /** A library says nothing on a good day, so what NCCL would show at INFO is DEBUG here. */
    private static final class SystemSink implements Sink {
        @Override
        public void write(Level level, String line) {
            Level shown = level == Level.INFO ? Level.DEBUG : level == Level.DEBUG ? Level.TRACE : level;
            System.getLogger("io.braid").log(shown, line);
        }
    }
}
