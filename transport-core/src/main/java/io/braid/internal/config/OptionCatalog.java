package io.braid.internal.config;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Every setting of Braid: what is validated at start-up, suggested for a misspelt name, and documented. */
public final class OptionCatalog {
    /** Settings under one heading of the settings page. */
    public record Section(String title, List<Option<?>> options) {}

    public static final List<Section> SECTIONS = List.of(
            new Section("Transport", TcpOptions.ALL),
            new Section("Encryption", TlsOptions.ALL),
            new Section("Backends", BackendOptions.ALL),
            new Section("Jobs and collectives", GroupOptions.ALL),
            new Section("Counters", StatsOptions.ALL),
            new Section("Java runtime", PluginOptions.ALL));

    public static final List<Option<?>> ALL = flatten();

    private OptionCatalog() {}

    /** The setting with exactly this name, if there is one. */
    public static @Nullable Option<?> find(String name) {
        for (Option<?> option : ALL) {
            if (option.name().equals(name)) {
                return option;
            }
        }
        return null;
    }

    private static List<Option<?>> flatten() {
        List<Option<?>> all = new ArrayList<>();
        for (Section section : SECTIONS) {
            all.addAll(section.options());
        }
        return List.copyOf(all);
    }
}
