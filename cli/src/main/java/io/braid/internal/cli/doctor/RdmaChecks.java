package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.RDMA;

import io.braid.BraidException;
import io.braid.internal.backend.Backend;
import io.braid.internal.backend.Backends;
import io.braid.internal.config.BackendOptions;
import io.braid.internal.config.BackendOptions.Kind;
import io.braid.internal.config.Config;
import io.braid.internal.os.RdmaPort;
import io.braid.internal.os.RdmaPorts;
import io.braid.internal.spi.Device;
import java.util.ArrayList;
import java.util.List;

/**
 * The RDMA ports, and the UCX that would load.
 *
 * @param ucxVersion "none" unless a job would use UCX and it starts
 */
record RdmaChecks(List<Finding> findings, String ucxVersion) {
    static RdmaChecks run(Config config, List<Device> devices, List<RdmaPort> ports) {
        List<Finding> findings = new ArrayList<>();
        for (RdmaPort port : ports) {
            findings.add(RDMA.info(port.name() + ": " + (port.active() ? "active" : "down") + ", " + port.linkLayer()
                    + ", " + port.rate()));
        }
        List<RdmaPort> usable = RdmaPorts.usable(ports, config);
        findings.add(
                usable.isEmpty()
                        ? RDMA.info("RDMA stays unused, because " + RdmaPorts.whyNoneIsUsable(ports, config))
                        : RDMA.warn(
                                "RDMA is active on " + RdmaPorts.names(usable)
                                        + ", where NCCL's own InfiniBand transport is faster than any plugin of Braid's",
                                "if every node has RDMA, run NCCL jobs with NCCL_NET_PLUGIN=none and without NCCL_NET"));
        Kind kind = config.get(BackendOptions.BACKEND);
        boolean wanted = kind == Kind.UCX || (kind == Kind.AUTO && !usable.isEmpty());
        String version = "none";
        try {
            Backend.Description ucx = Backends.describe(Kind.UCX, config, devices);
            findings.add(
                    wanted
                            ? RDMA.ok("UCX loads: " + ucx)
                            : RDMA.info("with BRAID_BACKEND=ucx, this would load: " + ucx));
            version = wanted ? ucx.version() : version;
        } catch (BraidException e) {
            String message = "UCX cannot start: " + e.getMessage();
            String cure = "fix the cause named above, or set BRAID_BACKEND=tcp";
            findings.add(
                    kind == Kind.UCX
                            ? RDMA.fail(message, cure)
                            : wanted
                                    ? RDMA.warn(message, cure)
                                    : RDMA.info("UCX is not needed, and would not start: " + e.getMessage()));
        }
        return new RdmaChecks(findings, version);
    }
}
