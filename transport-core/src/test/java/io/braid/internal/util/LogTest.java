package io.braid.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.System.Logger.Level;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class LogTest {
    @Test
    void shouldWriteEveryNewLineAndNotRepeatOneThatKeepsComing() {
        List<String> written = new CopyOnWriteArrayList<>();
        Log.Sink before = Log.redirect((level, line) -> written.add(line));
        try {
            for (int i = 0; i < 3000; i++) {
                Log.once(Level.WARNING, "new line " + i);
                Log.once(Level.WARNING, "the same line");
            }
        } finally {
            Log.redirect(before);
        }
        assertThat(written).filteredOn(line -> line.startsWith("new line ")).hasSize(3000);
        assertThat(written).containsOnlyOnce("the same line");
    }
}
