package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.NETWORK;

import io.braid.BraidException;
import io.braid.internal.Engines;
import io.braid.internal.cli.text.Units;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.reduction.ReductionSettings;
import io.braid.internal.reduction.ServerProbe;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.util.Deadline;
import java.time.Duration;
import java.util.List;

/** Whether this node's reduction servers admit it. */
final class ReducerCheck {
    private ReducerCheck() {}

    static List<Finding> run(Config config, Duration timeout) {
        String all = Units.count(config.get(GroupOptions.REDUCERS).size(), "reduction server");
        List<String> failures;
        try {
            ReductionSettings settings = ReductionSettings.of(config);
            if (settings == null) {
                return List.of();
            }
            try (FixedAddressEngine engine = Engines.openForFixedAddresses(config)) {
                failures = ServerProbe.failures(engine, settings, Deadline.after(timeout));
            }
        } catch (BraidException e) {
            return List.of(NETWORK.warn("cannot dial " + all, String.valueOf(e.getMessage())));
        }
        return List.of(
                failures.isEmpty()
                        ? NETWORK.ok("reached " + all)
                        : NETWORK.warn(
                                "cannot reach " + failures.size() + " of " + all + ": " + String.join(", ", failures),
                                "run 'braid reducer' there with this job's secret or TLS, and let the firewall admit"
                                        + " its port; or correct BRAID_REDUCERS"));
    }
}
