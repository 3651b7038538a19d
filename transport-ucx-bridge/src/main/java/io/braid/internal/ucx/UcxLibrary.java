package io.braid.internal.ucx;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import io.braid.UsageException;
import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The one libucp of this process.
 *
 * @param file where it really came from
 */
record UcxLibrary(Path file, String version) {
    private static final String UCP = "libucp.so.0";
    private static final String CURE =
            "install UCX 1.13 or later (Debian: libucx0), name an installation in BRAID_UCX_HOME, or set"
                    + " BRAID_BACKEND=tcp";

    /** RTLD_LAZY without RTLD_GLOBAL, so that the host's symbols stay its own. */
    private static final Map<String, Integer> LOCAL = Map.of(Library.OPTION_OPEN_FLAGS, 1);

    /** As it loads, UCX would take the JVM's SIGSEGV for a crash, and the host's SIGHUP for a debug request. */
    private static final Map<String, String> NO_SIGNALS = Map.of("UCX_ERROR_SIGNALS", "", "UCX_DEBUG_SIGNO", "0");

    /** SIGILL, SIGBUS, SIGFPE and SIGSEGV, all of which a healthy JVM raises and handles. */
    private static final int[] JVM_SIGNALS = {4, 7, 8, 11};

    /** JNA closes a library that is no longer reachable, and UCX does not survive being unloaded. */
    private static final List<NativeLibrary> held = new ArrayList<>();

    private static @Nullable UcxLibrary loaded;

    /**
     * Loads libucp, unless that was done before, and binds {@link Ucp} to it.
     *
     * @param home the value of BRAID_UCX_HOME, or empty
     */
    static synchronized UcxLibrary load(String home) {
        if (!"Linux".equals(System.getProperty("os.name")) || Native.POINTER_SIZE != Long.BYTES) {
            throw new UsageException("the ucx backend needs 64-bit Linux: set BRAID_BACKEND=tcp");
        }
        Path folder = home.isEmpty() ? null : libraryFolder(home);
        Path present = fileOf(mappings(), "/libucs.so");
        if (folder != null && present != null && !present.equals(realPath(folder.resolve("libucs.so.0")))) {
            throw new UsageException("BRAID_UCX_HOME=" + home + " cannot take effect, because this process has loaded "
                    + present + " already: unset it, or make the host load the same UCX");
        }
        if (loaded == null) {
            // Beside a libucs that the host has loaded, only its own libucp is safe.
            Path beside = present == null || !Files.exists(present.resolveSibling(UCP)) ? null : present.getParent();
            loaded = bind(open(folder != null ? folder : beside));
        }
        return loaded;
    }

    /** The first two numbers of the version. */
    String release() {
        return version.replaceFirst("^([0-9]+\\.[0-9]+).*", "$1");
    }

    private static Path libraryFolder(String home) {
        String multiarch = System.getProperty("os.arch", "").replace("amd64", "x86_64") + "-linux-gnu";
        for (String below : List.of("lib", "lib64", "lib/" + multiarch, "")) {
            Path folder = Path.of(home, below).toAbsolutePath();
            if (Files.isRegularFile(folder.resolve(UCP))) {
                return folder;
            }
        }
        throw new UsageException("BRAID_UCX_HOME=" + home + " holds no " + UCP
                + " (looked in lib, lib64 and the folder itself): name the prefix that UCX was installed to");
    }

    private static NativeLibrary open(@Nullable Path folder) {
        Map<String, @Nullable String> before = new HashMap<>();
        NO_SIGNALS.forEach((name, value) -> {
            before.put(name, UcxLibc.getenv(name));
            UcxLibc.setenv(name, value, 1);
        });
        try {
            if (folder != null) {
                // Once these are in, LD_LIBRARY_PATH cannot pair libucp with another installation's.
                tryToOpen(folder.resolve("libucm.so.0"));
                for (String name : List.of("libucs.so.0", "libuct.so.0")) {
                    held.add(NativeLibrary.getInstance(folder.resolve(name).toString(), LOCAL));
                }
            }
            NativeLibrary ucp = NativeLibrary.getInstance(
                    folder == null ? UCP : folder.resolve(UCP).toString(), LOCAL);
            held.add(ucp);
            return ucp;
        } catch (UnsatisfiedLinkError e) {
            List<String> lines = String.valueOf(e.getMessage()).lines().toList();
            throw new UsageException(
                    UCP + " cannot be loaded (" + lines.get(Math.min(1, lines.size() - 1)) + "): " + CURE);
        } finally {
            before.forEach((name, value) -> {
                if (value == null) {
                    UcxLibc.unsetenv(name);
                } else {
                    UcxLibc.setenv(name, value, 1);
                }
            });
        }
    }

    /** libucm and libucs need each other, so a libucm that binds its symbols at once comes in only through libucs. */
    private static void tryToOpen(Path ucm) {
        try {
            held.add(NativeLibrary.getInstance(ucm.toString(), LOCAL));
        } catch (UnsatisfiedLinkError e) {
            Log.debug(ucm + " does not load by itself, so libucs must find it");
        }
    }

    private static UcxLibrary bind(NativeLibrary ucp) {
        List<Mapping> mappings = mappings();
        takeSignalsBack(ucp, mappings);
        Path file = fileAt(mappings, Pointer.nativeValue(ucp.getFunction("ucp_get_version_string")));
        String version = ucp.getFunction("ucp_get_version_string").invokeString(new Object[0], false);
        String[] numbers = version.split("[^0-9]+", -1);
        if (Integer.parseInt(numbers[0]) == Ucp.API_MAJOR && Integer.parseInt(numbers[1]) < Ucp.API_MINOR) {
            throw new UsageException(file + " is UCX " + version + ", which is too old: " + CURE);
        }
        for (String name : List.of("/libucm.so", "/libucs.so", "/libuct.so")) {
            Path part = fileOf(mappings, name);
            if (part != null && !part.equals(realPath(file.resolveSibling(part.getFileName())))) {
                throw new UsageException(file + " was paired with " + part + " of another UCX: take that folder out of"
                        + " LD_LIBRARY_PATH, or name one whole installation in BRAID_UCX_HOME");
            }
        }
        Native.register(Ucp.class, ucp);
        return new UcxLibrary(file, version);
    }

    /**
     * A UCX that the host loaded after the JVM's start sits on the JVM's handlers, and is asked to put them back. One
     * that came before the JVM is left alone: the JVM is in front of it, and asking would remove the JVM's handlers.
     */
    private static void takeSignalsBack(NativeLibrary ucp, List<Mapping> mappings) {
        for (int signal : JVM_SIGNALS) {
            try (NativeStruct action = new NativeStruct(0)) {
                UcxLibc.sigaction(signal, 0, action.struct);
                if (fileAt(mappings, Memory.getLong(action.struct)).toString().contains("/libucs.so")) {
                    ucp.getFunction("ucs_debug_disable_signal").invokeVoid(new Object[] {signal});
                }
            }
        }
    }

    private record Mapping(long start, long end, String file) {}

    private static List<Mapping> mappings() {
        List<Mapping> mappings = new ArrayList<>();
        try {
            String text = new String(Files.readAllBytes(Path.of("/proc/self/maps")), StandardCharsets.UTF_8);
            for (String line : text.lines().filter(l -> l.contains("/libuc")).toList()) {
                String[] range = line.split("[- ]", 3);
                mappings.add(new Mapping(
                        Long.parseUnsignedLong(range[0], 16),
                        Long.parseUnsignedLong(range[1], 16),
                        line.substring(line.indexOf('/'))));
            }
        } catch (IOException e) {
            throw new UsageException("the ucx backend needs /proc (" + e + "): mount it, or set BRAID_BACKEND=tcp");
        }
        return mappings;
    }

    private static @Nullable Path fileOf(List<Mapping> mappings, String part) {
        return mappings.stream()
                .filter(mapping -> mapping.file().contains(part))
                .map(mapping -> Path.of(mapping.file()))
                .findFirst()
                .orElse(null);
    }

    private static Path fileAt(List<Mapping> mappings, long address) {
        return mappings.stream()
                .filter(mapping -> mapping.start() <= address && address < mapping.end())
                .map(mapping -> Path.of(mapping.file()))
                .findFirst()
                .orElse(Path.of("an unknown file"));
    }

    private static Path realPath(Path path) {
        try {
            return path.toRealPath();
        } catch (IOException e) {
            return path;
        }
    }
}
