package io.braid.internal.config;

import io.braid.UsageException;
import io.braid.internal.config.syntax.Text;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Settings, read from a map of variables. A setting's own variable comes first, then NCCL's and Fast Socket's
 * counterparts, then the default. An empty variable counts as unset. Immutable.
 */
public final class Config {
    /** The {@link #source} of a value that nobody set. */
    public static final String DEFAULT_SOURCE = "default";

    private final Map<String, String> variables;
    private final NcclVariables nccl;

    private Config(Map<String, String> variables) {
        this.variables = variables;
        this.nccl = new NcclVariables(variables);
    }

    /**
     * Reads and checks every setting.
     *
     * @throws UsageException if any has a value that it does not allow; the message names all such
     */
    public static Config of(Map<String, String> variables) {
        Map<String, String> copy = Map.copyOf(variables);
        List<String> problems = new ArrayList<>();
        for (Option<?> option : OptionCatalog.ALL) {
            String text = given(copy, option);
            try {
                if (text != null) {
                    parse(option, text);
                }
            } catch (UsageException e) {
                problems.add(e.getMessage());
            }
        }
        if (!problems.isEmpty()) {
            throw new UsageException(String.join("; ", problems));
        }
        return new Config(copy);
    }

    /** Whether a variable of this name can have a bearing on Braid. */
    public static boolean concerns(String name) {
        return NameSuggester.isBraids(name) || name.startsWith("NCCL_") || name.startsWith("UCX_");
    }

    /**
     * Checks a variable that is set in code, where a wrong name cannot be some other program's.
     *
     * @throws UsageException if the name is unknown or the value is not allowed
     */
    public static void check(String name, String value) {
        if (OptionCatalog.find(name) == null && (NameSuggester.isBraids(name) || !concerns(name))) {
            throw new UsageException(NameSuggester.complaint(name));
        }
        of(Map.of(name, value));
    }

    /** These settings, with some of them replaced. */
    public Config with(Map<Option<?>, String> values) {
        Map<String, String> changed = new HashMap<>(variables);
        values.forEach((option, text) -> changed.put(option.name(), text));
        return of(changed);
    }

    /** For set-up code: it is not free of allocation. */
    public <T> T get(Option<T> option) {
        return parse(option, effectiveText(option));
    }

    /** The value in effect, as a user would type it and fit to print: a secret is not shown. */
    public String text(Option<?> option) {
        String text = Text.clean(effectiveText(option));
        return OptionTypes.isSecret(option.type()) && !text.isEmpty() ? "(hidden)" : Text.shown(text);
    }

    /** The variable or variables that the value came from, or {@link #DEFAULT_SOURCE}. */
    public String source(Option<?> option) {
        NcclVariables.Derived derived = nccl.get(option);
        return given(variables, option) != null ? option.name() : derived != null ? derived.source() : DEFAULT_SOURCE;
    }

    /** Whether the value came from a variable, Braid's own or a counterpart. */
    public boolean isSet(Option<?> option) {
        return !source(option).equals(DEFAULT_SOURCE);
    }

    /** A variable that is not Braid's own, such as NCCL_SOCKET_IFNAME, as it was given. */
    public @Nullable String variable(String name) {
        return variables.get(name);
    }

    /** Variables that probably do not do what their user meant: misspelt names, and numbers cut short or clamped. */
    public List<String> warnings() {
        List<String> warnings = new ArrayList<>();
        for (String name : variables.keySet()) {
            if (NameSuggester.isBraids(name) && OptionCatalog.find(name) == null) {
                warnings.add(NameSuggester.complaint(name));
            }
        }
        Collections.sort(warnings);
        warnings.addAll(nccl.warnings);
        return warnings;
    }

    /** What became of each of NCCL's and Fast Socket's tuning variables that is set. */
    public List<String> remarks() {
        return List.copyOf(nccl.remarks);
    }

    /** The option's own variable, unless that is missing or empty. */
    static @Nullable String given(Map<String, String> variables, Option<?> option) {
        String text = variables.get(option.name());
        return text == null || Text.clean(text).isEmpty() ? null : text;
    }

    private String effectiveText(Option<?> option) {
        String given = given(variables, option);
        NcclVariables.Derived derived = nccl.get(option);
        return given != null ? given : derived != null ? derived.text() : option.defaultText();
    }

    private static <T> T parse(Option<T> option, String text) {
        try {
            return option.type().parse(Text.clean(text));
        } catch (IllegalArgumentException e) {
            String reason = e.getMessage() == null ? "" : " (" + Text.shown(e.getMessage()) + ")";
            throw new UsageException(option.name() + "=" + Text.shown(text) + " is not allowed" + reason + ": use "
                    + option.type().allowed());
        }
    }
}
