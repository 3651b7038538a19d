package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.SETTINGS;

import io.braid.UsageException;
import io.braid.internal.cli.doctor.system.NcclEnvironment;
import io.braid.internal.config.Config;
import io.braid.internal.config.Option;
import io.braid.internal.config.OptionCatalog;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Each setting's value and source.
 *
 * @param usable the variables but those that are refused, so that the other checks can go on
 */
record SettingsCheck(Map<String, String> usable, List<Setting> settings, List<Finding> findings) {
    record Setting(String name, String value, String source) {}

    static SettingsCheck run(NcclEnvironment nccl) {
        Map<String, String> usable = new HashMap<>(nccl.variables());
        List<Finding> findings = new ArrayList<>();
        for (Option<?> option : OptionCatalog.ALL) {
            try {
                Config.of(Map.of(option.name(), nccl.get(option.name())));
            } catch (UsageException e) {
                usable.remove(option.name());
                findings.add(SETTINGS.fail(
                        String.valueOf(e.getMessage()),
                        "correct or unset " + option.name() + nccl.origin(option.name())));
            }
        }
        Config config = Config.of(usable);
        config.warnings().forEach(warning -> findings.add(SETTINGS.warn(warning, "correct or unset it")));
        config.remarks().forEach(remark -> findings.add(SETTINGS.info(remark)));
        List<Setting> settings = new ArrayList<>();
        for (Option<?> option : OptionCatalog.ALL) {
            String source = config.source(option);
            if (nccl.variables().containsKey(option.name()) && !usable.containsKey(option.name())) {
                source += ", as the value given is refused";
            } else if (source.equals(option.name())) {
                source = nccl.files().containsKey(source)
                        ? nccl.files().get(source).toString()
                        : "environment";
            }
            settings.add(new Setting(option.name(), config.text(option), source + nccl.origin(source)));
        }
        return new SettingsCheck(usable, settings, findings);
    }
}
