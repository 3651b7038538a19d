package io.braid.internal.cli.doctor.system;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A libnccl file. It is read and never loaded, as loading needs CUDA and runs its code.
 *
 * @param release in NCCL's own form, 22809 for 2.28.9; 0 if the file does not tell
 */
public record NcclLibrary(Path file, int release) {
    public static final int OLDEST_ABI = 6;

    /** The first release that knows each ABI, from the oldest that Braid has. */
    private static final int[] ABI_RELEASES = {21304, 21901, 22003, 22403, 22602, 22803, 23003};

    private static final String BANNER = "NCCL version ";
    private static final Pattern NUMBER = Pattern.compile("(\\d{1,2})\\.(\\d{1,2})\\.(\\d{1,2})");
    private static final int BLOCK_BYTES = 1 << 20;
    private static final int OVERLAP_CHARS = 64;

    /** The ABI that it would take from Braid's plugin; below {@link #OLDEST_ABI} if it knows none of them. */
    public int abi() {
        int abi = OLDEST_ABI - 1;
        for (int first : ABI_RELEASES) {
            abi += release >= first ? 1 : 0;
        }
        return abi;
    }

    public String version() {
        return release == 0 ? "of unknown version" : release / 10_000 + "." + release / 100 % 100 + "." + release % 100;
    }

    /** Those on the loader's path, beside CUDA, and in the Python environments that are active, on PATH or here. */
    public static List<NcclLibrary> findAll(Map<String, String> environment, LibraryPath loader, Path root) {
        List<Path> folders = new ArrayList<>(loader.folders());
        SystemFiles.list(root.resolve("usr/local"), "{cuda,nccl}*").forEach(cuda -> {
            folders.add(cuda.resolve("lib64"));
            folders.add(cuda.resolve("lib"));
        });
        List<Path> packageFolders = new ArrayList<>(SystemFiles.paths(environment.get("PYTHONPATH")));
        for (Path prefix : prefixes(environment)) {
            folders.add(prefix.resolve("lib"));
            for (Path lib : SystemFiles.list(prefix, "{lib,lib64}")) {
                for (Path python : SystemFiles.list(lib, "python3*")) {
                    packageFolders.addAll(SystemFiles.list(python, "{site,dist}-packages"));
                }
            }
        }
        for (Path packages : packageFolders) {
            SystemFiles.list(packages.resolve("nvidia"), "*").forEach(wheel -> folders.add(wheel.resolve("lib")));
            folders.add(packages.resolve("torch/lib"));
        }
        return folders.stream()
                .flatMap(folder -> SystemFiles.list(folder, "libnccl{,-????????}.so*").stream())
                .filter(file -> !file.getFileName().toString().matches("libnccl-(?![0-9a-f]{8}\\.).*"))
                .filter(Files::isRegularFile)
                .map(SystemFiles::real)
                .distinct()
                .map(file -> new NcclLibrary(file, releaseOf(file)))
                .toList();
    }

    private static List<Path> prefixes(Map<String, String> environment) {
        List<Path> prefixes = new ArrayList<>();
        for (String name : List.of("VIRTUAL_ENV", "CONDA_PREFIX", "NCCL_HOME")) {
            prefixes.addAll(SystemFiles.paths(environment.get(name)));
        }
        SystemFiles.paths(environment.get("PATH")).forEach(bin -> prefixes.add(bin.resolveSibling("")));
        SystemFiles.paths(environment.get("HOME")).forEach(home -> prefixes.add(home.resolve(".local")));
        prefixes.addAll(SystemFiles.paths(".venv:venv"));
        return prefixes.stream().distinct().toList();
    }

    /** The line that NCCL prints at its start lies in the file. The name is a last resort: wheels have just ".2". */
    private static int releaseOf(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            String tail = "";
            for (byte[] block = in.readNBytes(BLOCK_BYTES); block.length > 0; block = in.readNBytes(BLOCK_BYTES)) {
                String text = tail + new String(block, StandardCharsets.ISO_8859_1);
                for (int at = text.indexOf(BANNER); at >= 0; at = text.indexOf(BANNER, at + 1)) {
                    Matcher number = NUMBER.matcher(text).region(at + BANNER.length(), text.length());
                    if (number.lookingAt() && number.end() < text.length()) {
                        return release(number);
                    }
                }
                tail = text.substring(Math.max(0, text.length() - OVERLAP_CHARS));
            }
        } catch (IOException e) {
            return 0;
        }
        Matcher number = NUMBER.matcher(file.getFileName().toString());
        return number.find() ? release(number) : 0;
    }

    private static int release(Matcher number) {
        return Integer.parseInt(number.group(1)) * 10_000
                + Integer.parseInt(number.group(2)) * 100
                + Integer.parseInt(number.group(3));
    }
}
