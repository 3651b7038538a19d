package io.braid.internal.config;

import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** The settings that choose a backend and set it up. */
public final class BackendOptions {
    /** What carries a link's data. */
    public enum Kind {
        AUTO,
        TCP,
        UCX,
        AERON;

        /** As users write it. */
        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    public static final Option<Kind> BACKEND = new Option<>(
            "BRAID_BACKEND",
            OptionTypes.choice(Kind.class),
            "auto",
            "What carries the data. With auto, UCX for links whose ends both have a working RDMA port, and TCP for"
                    + " the rest.");

    public static final Option<Duration> SETUP_TIMEOUT = new Option<>(
            "BRAID_BACKEND_TIMEOUT",
            OptionTypes.durationOrNever(Duration.ofMillis(100), Duration.ofHours(1)),
            "10s",
            "How long each step of moving a link to UCX or Aeron may take; 0 waits for ever. After that"
                    + " time the link stays on TCP if BRAID_BACKEND is auto, and fails otherwise.");

    public static final Option<String> UCX_HOME = new Option<>(
            "BRAID_UCX_HOME",
            OptionTypes.text(),
            "",
            "The UCX installation to load: the folder that holds lib/libucp.so.0. Unset, the system's loader decides.");

    public static final Option<String> AERON_DIR = new Option<>(
            "BRAID_AERON_DIR",
            OptionTypes.text(),
            "/dev/shm",
            "The folder for Aeron's mapped files, best on a tmpfs. Each process makes a private folder in it.");

    public static final Option<Boolean> AERON_IPC = new Option<>(
            "BRAID_AERON_IPC",
            OptionTypes.flag(),
            "on",
            "Lets Aeron use shared memory between processes of one host; off makes it use UDP there too.");

    public static final List<Option<?>> ALL = List.of(BACKEND, SETUP_TIMEOUT, UCX_HOME, AERON_DIR, AERON_IPC);

    private BackendOptions() {}
}
