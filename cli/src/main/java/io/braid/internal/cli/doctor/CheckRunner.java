package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.JOB;

import io.braid.BraidException;
import io.braid.internal.Engines;
import io.braid.internal.cli.doctor.RankReport.Fact;
import io.braid.internal.cli.doctor.probe.AllPairsProbe;
import io.braid.internal.cli.doctor.probe.PairResult;
import io.braid.internal.cli.doctor.system.LibraryPath;
import io.braid.internal.cli.doctor.system.NcclEnvironment;
import io.braid.internal.cli.doctor.system.NcclLibrary;
import io.braid.internal.cli.launch.InstallTree;
import io.braid.internal.config.Config;
import io.braid.internal.config.GroupOptions;
import io.braid.internal.config.Option;
import io.braid.internal.config.OptionCatalog;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.os.InterfaceSelector;
import io.braid.internal.os.ProcFiles;
import io.braid.internal.os.RdmaPorts;
import io.braid.internal.rendezvous.Job;
import io.braid.internal.rendezvous.Rendezvous;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Version;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Runs the checks: this node's, then in a job those of all ranks together. A failed check never stops the next. */
final class CheckRunner {
    private static final Path ROOT = Path.of("/");
    private static final String IFNAME = "NCCL_SOCKET_IFNAME";

    /** Meant to differ from rank to rank. */
    private static final Set<String> PER_RANK = Set.of(
            GroupOptions.RANK.name(),
            GroupOptions.LOCAL_RANK.name(),
            GroupOptions.RENDEZVOUS.name(),
            GroupOptions.JOB_SECRET.name(),
            TlsOptions.CERT.name(),
            TlsOptions.KEY.name(),
            "NCCL_HOSTID",
            "NCCL_DEBUG_FILE");

    final List<Finding> findings = new ArrayList<>();
    final SettingsCheck settings;
    final Config config;
    List<RankReport> reports = List.of();
    List<PairResult> pairs = List.of();

    /** Whether rank 0 has heard all that this rank found. */
    boolean reportedByRankZero;

    private final LibraryPath loader;
    private final List<NcclLibrary> libraries;
    private final NcclEnvironment nccl;
    private final Duration timeout;
    private final Map<String, Fact> facts = new TreeMap<>();
    private List<Device> devices = List.of();

    CheckRunner(Map<String, String> environment, Duration timeout) {
        this.timeout = timeout;
        loader = LibraryPath.of(environment, ROOT);
        libraries = NcclLibrary.findAll(environment, loader, ROOT);
        int newest = libraries.stream().mapToInt(NcclLibrary::release).max().orElse(0);
        nccl = NcclEnvironment.load(environment, ROOT, newest);
        settings = SettingsCheck.run(nccl);
        config = Config.of(settings.usable());
        findings.addAll(settings.findings());
        findings.addAll(TlsCheck.run(config));
    }

    void checkNode(InstallTree tree) throws InterruptedException {
        findings.addAll(NcclChecks.confFiles(nccl, libraries, ROOT));
        findings.addAll(new NcclChecks(tree, nccl, loader, libraries).run());
        PluginCheck plugin = new PluginCheck(tree, nccl);
        findings.addAll(plugin.run(libraries));
        plugin.otherJava(config, Path.of(System.getProperty("java.home"))).ifPresent(findings::add);
        try {
            InterfaceSelector.Choice choice = InterfaceSelector.choose(config);
            devices = choice.devices();
            findings.addAll(NetworkChecks.interfaces(config, choice));
        } catch (BraidException e) {
            findings.add(NetworkChecks.noInterface(e));
        }
        findings.addAll(ReducerCheck.run(config, timeout));
        findings.addAll(new LimitChecks(config, ROOT.resolve("proc")).run());
        if (!devices.isEmpty()) {
            findings.add(NetworkChecks.selfTest(config, devices, timeout));
            RdmaChecks rdma = RdmaChecks.run(config, devices, RdmaPorts.ports());
            findings.addAll(rdma.findings());
            facts.put("UCX's version", new Fact(rdma.ucxVersion()));
        }
        String versions =
                libraries.stream().map(NcclLibrary::version).distinct().sorted().collect(Collectors.joining(" and "));
        facts.put("NCCL's version", new Fact(versions.isEmpty() ? "none" : versions));
        facts.put("Braid's version", new Fact(Version.CURRENT));
        facts.put("Java's version", new Fact(System.getProperty("java.version")));
    }

    /** Does nothing unless this process is one of several ranks, or {@code minRate} asks for that. */
    void checkJob(long minRate) {
        try {
            Optional<Job> job = Job.find(config).filter(found -> found.size() > 1);
            if (job.isPresent()) {
                join(job.get(), minRate);
            } else if (minRate > 0) {
                findings.add(JOB.fail(
                        "--min-rate was not checked, as there is no other rank to send to",
                        "run the doctor on every node, with --nodes or through the job's launcher"));
            }
        } catch (BraidException e) {
            findings.add(
                    JOB.fail(
                            String.valueOf(e.getMessage()),
                            "run the doctor on every node at once, with one rendezvous that all reach and one BRAID_JOB_SECRET"));
        }
    }

    private void join(Job place, long minRate) {
        System.err.println("braid: joining as rank " + place.rank() + " of " + place.size()
                + "; --nodes 1 would check this node alone");
        // A rank with no usable interface still joins, so that the others learn why and do not wait for it.
        Map<String, String> variables = new HashMap<>(settings.usable());
        if (devices.isEmpty()) {
            variables.keySet().removeAll(Set.of(IFNAME, "NCCL_SOCKET_FAMILY", "NCCL_COMM_ID"));
        }
        Config joining = Config.of(variables);
        try (Rendezvous job = Rendezvous.join(joining);
                Engine engine = openEngine(joining, job.devices())) {
            reports = job.allGather(describe(job.devices().get(0)).encode()).stream()
                    .map(RankReport::decode)
                    .toList();
            pairs = new AllPairsProbe(job, timeout, rank -> reports.get(rank).sharesNodeWith(reports.get(job.rank())))
                    .run(engine);
            findings.addAll(new JobChecks(reports, pairs, job.rank()).findings());
            boolean compresses = TcpOptions.compression(joining) != TcpOptions.Compression.OFF;
            findings.addAll(new SpeedChecks(reports, pairs, minRate, compresses).findings());
            reportedByRankZero = job.rank() != 0;
        }
    }

    private @Nullable Engine openEngine(Config joining, List<Device> jobDevices) {
        Engine engine = null;
        try {
            engine = Engines.open(AllPairsProbe.engineConfig(joining), jobDevices);
            engine.listen(0).close();
            return engine;
        } catch (BraidException e) {
            findings.add(JOB.fail("its pairs were not tried: " + e.getMessage(), "fix the cause named above"));
            if (engine != null) {
                engine.close();
            }
            return null;
        }
    }

    private RankReport describe(Device used) {
        if (!devices.isEmpty() && !used.address().isLoopbackAddress()) {
            List<String> others = devices.stream()
                    .map(Device::name)
                    .filter(name -> !name.equals(used.name()))
                    .toList();
            if (!others.isEmpty() && !InterfaceSelector.isSetByUser(config)) {
                findings.add(JOB.warn(
                        "the pairs are tried on " + used.name() + ", which leads to rank 0, but NCCL may use "
                                + String.join(", ", others),
                        "set " + IFNAME + " to the interfaces that reach the other nodes"));
            }
        }
        facts.put(RankReport.MTU, new Fact(Integer.toString(NetworkChecks.mtu(used))));
        facts.put(RankReport.SPEED, new Fact(NetworkChecks.speed(used), Integer.toString(used.speedMbps())));
        for (Option<?> option : OptionCatalog.ALL) {
            facts.put(option.name(), new Fact(config.text(option), String.valueOf(config.get(option))));
        }
        nccl.variables().forEach((name, value) -> {
            if (name.startsWith("NCCL_") || name.startsWith("UCX_")) {
                facts.put(name, new Fact(value, name.equals("NCCL_NET") ? value.toLowerCase(Locale.ROOT) : value));
            }
        });
        facts.keySet().removeAll(PER_RANK);
        return new RankReport(
                ProcFiles.hostName(),
                used.address().getHostAddress(),
                facts,
                findings.stream().filter(Finding::isProblem).toList());
    }
}
