package io.braid.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.CapturedLog;
import java.lang.System.Logger.Level;
import org.junit.jupiter.api.Test;

class LogTest {
    @Test
    void shouldWriteEveryNewLineAndNotRepeatOneThatKeepsComing() {
        CapturedLog log = new CapturedLog();
        try (log) {
            for (int i = 0; i < 3000; i++) {
                Log.once(Level.WARNING, "new line " + i);
                Log.once(Level.WARNING, "the same line");
            }
        }
        assertThat(log.lines()).filteredOn(line -> line.startsWith("new line ")).hasSize(3000);
        assertThat(log.lines()).containsOnlyOnce("the same line");
    }
}
