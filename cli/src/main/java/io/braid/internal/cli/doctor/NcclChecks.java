package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.NCCL;

import io.braid.internal.cli.doctor.system.LibraryPath;
import io.braid.internal.cli.doctor.system.NcclEnvironment;
import io.braid.internal.cli.doctor.system.NcclLibrary;
import io.braid.internal.cli.doctor.system.SystemFiles;
import io.braid.internal.cli.launch.InstallTree;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Will NCCL load Braid? Follows the steps of NCCL's own search for a plugin. */
record NcclChecks(InstallTree tree, NcclEnvironment nccl, LibraryPath loader, List<NcclLibrary> libraries) {
    private static final String NET = "NCCL_NET";
    private static final String PLUGIN = "NCCL_NET_PLUGIN";
    private static final String DEFAULT_FILE = "libnccl-net.so";
    private static final String ACTIVATE = "eval \"$(braid env)\", or start the job with braid run";
    private static final int FIRST_WITH_PATHS = 22100;
    private static final int FIRST_WITH_LISTS = 22700;

    List<Finding> run() {
        List<Finding> findings = new ArrayList<>(versions());
        String net = nccl.get(NET);
        if (!net.isEmpty() && !requiresBraid()) {
            findings.add(NCCL.fail(nccl.describe(NET) + " makes NCCL skip Braid", ACTIVATE));
        }
        Optional<Path> chosen = chosenPlugin();
        if (chosen.filter(NcclChecks::isBraid).isPresent()) {
            findings.addAll(whenActive(chosen.get()));
        } else {
            findings.add(whenInactive(chosen));
        }
        return findings;
    }

    /** Warns of each library that would not read from nccl.conf what the other checks assume. */
    static List<Finding> confFiles(NcclEnvironment assumed, List<NcclLibrary> libraries, Path root) {
        Map<String, String> environment = new HashMap<>(assumed.variables());
        environment.keySet().removeAll(assumed.files().keySet());
        return libraries.stream()
                .filter(library -> library.release() != 0)
                .filter(library -> !NcclEnvironment.load(environment, root, library.release())
                        .variables()
                        .equals(assumed.variables()))
                .map(library -> NCCL.warn(
                        "NCCL " + library.version() + " at " + library.file() + " would get other settings from"
                                + " nccl.conf than the newest NCCL here, which these checks follow",
                        "set them in the environment, or in /etc/nccl.conf with Unix line ends"))
                .toList();
    }

    private List<Finding> versions() {
        if (libraries.isEmpty()) {
            return List.of(NCCL.info("no libnccl on the library path or in a Python environment; Java jobs need none,"
                    + " and for others activate the job's environment first"));
        }
        boolean anyFits = libraries.stream().anyMatch(lib -> lib.release() == 0 || lib.abi() >= NcclLibrary.OLDEST_ABI);
        List<Finding> findings = new ArrayList<>();
        for (NcclLibrary library : libraries) {
            String what = "NCCL " + library.version() + " at " + library.file();
            if (library.release() == 0) {
                findings.add(NCCL.info(what));
            } else if (library.abi() >= NcclLibrary.OLDEST_ABI) {
                findings.add(NCCL.ok(what + " would use ABI v" + library.abi()));
            } else {
                String message = what + " is too old to load Braid";
                String cure = "use NCCL 2.13.4 or later";
                findings.add(anyFits ? NCCL.warn(message, cure) : NCCL.fail(message, cure));
            }
        }
        return findings;
    }

    /** With NCCL_NET=Braid, NCCL goes through a list until it has Braid; without, the first that loads wins. */
    private Optional<Path> chosenPlugin() {
        if (nccl.get(PLUGIN).isEmpty()) {
            return loader.open(DEFAULT_FILE);
        }
        List<Path> files = new ArrayList<>();
        for (String name : nccl.get(PLUGIN).split(",", -1)) {
            loader.open(name)
                    .or(() -> loader.open("libnccl-net-" + name + ".so"))
                    .ifPresent(files::add);
        }
        return files.stream()
                .filter(file -> requiresBraid() && isBraid(file))
                .findFirst()
                .or(() -> files.stream().findFirst());
    }

    private List<Finding> whenActive(Path plugin) {
        List<Finding> findings = new ArrayList<>();
        findings.add(
                SystemFiles.real(plugin).resolveSibling(InstallTree.PLUGIN_FILE).equals(SystemFiles.real(tree.plugin()))
                        ? NCCL.ok("NCCL would load " + plugin)
                        : NCCL.warn("NCCL would load another copy of Braid, " + plugin, ACTIVATE));
        if (nccl.get(NET).isEmpty()) {
            findings.add(NCCL.warn(
                    NET + " is not set, so a node where Braid cannot start would fall back silently", ACTIVATE));
        }
        String names = nccl.get(PLUGIN);
        int firstThatUnderstands = names.contains(",")
                ? FIRST_WITH_LISTS
                : names.contains("/") || names.endsWith(".so") ? FIRST_WITH_PATHS : 0;
        for (NcclLibrary library : libraries) {
            if (library.abi() >= NcclLibrary.OLDEST_ABI && library.release() < firstThatUnderstands) {
                String message = "NCCL " + library.version() + " does not understand " + nccl.describe(PLUGIN);
                findings.add(libraries.size() == 1 ? NCCL.fail(message, ACTIVATE) : NCCL.warn(message, ACTIVATE));
            }
        }
        Optional<Path> byDefault = loader.open(DEFAULT_FILE);
        boolean staysLoaded = nccl.get("NCCL_NET_PLUGIN_REF_COUNT").matches("\\s*0*[1-9].*");
        if (byDefault.filter(NcclChecks::isBraid).isEmpty() && !staysLoaded) {
            findings.add(NCCL.warn(
                    "after its last communicator is destroyed, NCCL 2.28 or 2.29 would look for " + DEFAULT_FILE
                            + byDefault
                                    .map(file -> ", and " + file + " shadows Braid's")
                                    .orElse(", and find none"),
                    ACTIVATE));
        }
        return findings;
    }

    private Finding whenInactive(Optional<Path> chosen) {
        if (!nccl.get(PLUGIN).isEmpty()) {
            return NCCL.fail(
                    nccl.describe(PLUGIN)
                            + chosen.map(file -> " makes NCCL load " + file + " and not Braid")
                                    .orElse(" leads to no plugin on the library path"),
                    ACTIVATE);
        }
        String message = chosen.map(file -> file + " shadows Braid's " + DEFAULT_FILE + ": NCCL would load that")
                .orElse("Braid is not activated in this shell: NCCL would not find the plugin");
        boolean meant =
                requiresBraid() || loader.folders().stream().anyMatch(folder -> isBraid(folder.resolve(DEFAULT_FILE)));
        return meant ? NCCL.fail(message, ACTIVATE) : NCCL.warn(message, ACTIVATE);
    }

    private boolean requiresBraid() {
        return nccl.get(NET).equalsIgnoreCase(InstallTree.NETWORK_NAME);
    }

    private static boolean isBraid(Path file) {
        Path real = SystemFiles.real(file);
        // In the wheel, the default name is no link but a library that loads the plugin.
        return real.endsWith(InstallTree.PLUGIN_FILE)
                || (real.endsWith(DEFAULT_FILE) && Files.isDirectory(real.resolveSibling("braid/native")));
    }
}
