package io.braid.testing;

import io.braid.internal.util.Log;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;

/**
 * What is logged until the close, by the creating thread and by threads that start later. Engines of earlier tests may
 * still be delivering their last sends, and what they log is left out.
 */
public final class CapturedLog implements AutoCloseable {
    private final List<String> lines = new CopyOnWriteArrayList<>();
    private final List<String> warnings = new CopyOnWriteArrayList<>();
    private final Log.Sink previous;

    public CapturedLog() {
        Set<Thread> earlier = Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !thread.equals(Thread.currentThread()))
                .collect(Collectors.toSet());
        previous = Log.redirect((level, line) -> {
            if (!earlier.contains(Thread.currentThread())) {
                lines.add(line);
                if (level == Level.WARNING) {
                    warnings.add(line);
                }
            }
        });
    }

    /** Those of all levels. */
    public List<String> lines() {
        return lines;
    }

    public List<String> warnings() {
        return warnings;
    }

    @Override
    public void close() {
        Log.redirect(previous);
    }
}
