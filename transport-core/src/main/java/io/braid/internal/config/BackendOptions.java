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
            "What carries the data. With auto, UCX where both ends have working RDMA, else TCP.");

    public static final Option<Duration> SETUP_TIMEOUT = new Option<>(
            "BRAID_BACKEND_TIMEOUT",
            OptionTypes.durationOrNever(Duration.ofMillis(100), Duration.ofHours(1)),
            "10s",
            "The limit for each step of moving a link to UCX or Aeron.");

    public static final Option<String> UCX_HOME = new Option<>(
            "BRAID_UCX_HOME", OptionTypes.text(), "", "The UCX to load: the folder above lib/libucp.so.0.");

    public static final Option<String> AERON_DIR = new Option<>(
            "BRAID_AERON_DIR", OptionTypes.text(), "/dev/shm", "Where Aeron's mapped files go, best on a tmpfs.");

    public static final Option<Boolean> AERON_IPC = new Option<>(
            "BRAID_AERON_IPC", OptionTypes.flag(), "on", "Lets Aeron use shared memory, not UDP, within a host.");

    public static final List<Option<?>> ALL = List.of(BACKEND, SETUP_TIMEOUT, UCX_HOME, AERON_DIR, AERON_IPC);

    private BackendOptions() {}
}
