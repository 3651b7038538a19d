package io.braid.internal.config;

import io.braid.internal.util.Log;
import java.lang.System.Logger.Level;

/** Tells the user what became of the variables that were not simply obeyed. */
public final class SettingsLog {
    private SettingsLog() {}

    /** Each line is written once a process, however many engines it opens. */
    public static void write(Config config) {
        for (String warning : config.warnings()) {
            Log.once(Level.WARNING, warning);
        }
        for (String remark : config.remarks()) {
            Log.once(Level.INFO, remark);
        }
    }
}
