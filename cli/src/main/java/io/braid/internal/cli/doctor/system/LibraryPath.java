package io.braid.internal.cli.doctor.system;

import io.braid.internal.cli.launch.InstallTree;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The folders in which the dynamic loader looks for a library, in its order. */
public record LibraryPath(List<Path> folders) {
    public static LibraryPath of(Map<String, String> environment, Path root) {
        List<Path> folders = new ArrayList<>(SystemFiles.paths(environment.get(InstallTree.LIBRARY_PATH)));
        // The loader's cache is made from these files.
        List<Path> confFiles = new ArrayList<>(SystemFiles.list(root.resolve("etc/ld.so.conf.d"), "*.conf"));
        confFiles.add(root.resolve("etc/ld.so.conf"));
        for (Path file : confFiles) {
            SystemFiles.read(file)
                    .lines()
                    .map(line -> line.replaceFirst("#.*", "").strip())
                    .filter(line -> line.startsWith("/"))
                    .forEach(line -> folders.addAll(SystemFiles.paths(root + line)));
        }
        List.of("lib64", "usr/lib64", "lib", "usr/lib").forEach(folder -> folders.add(root.resolve(folder)));
        return new LibraryPath(folders);
    }

    /** The file that dlopen would take for {@code name}. */
    public Optional<Path> open(String name) {
        return name.contains("/")
                ? SystemFiles.paths(name).stream().filter(Files::isRegularFile).findFirst()
                : folders.stream()
                        .flatMap(folder -> SystemFiles.paths(folder + "/" + name).stream())
                        .filter(Files::isRegularFile)
                        .findFirst();
    }
}
