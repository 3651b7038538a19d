package io.braid.internal.nccl;

import io.braid.internal.Engines;
import io.braid.testing.Program;
import java.io.File;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/** An install tree with the plugin alone, whose bundled runtime is a link to the JDK that runs the tests. */
record StagedTree(Path root) {
    static final Path JDK = Path.of(System.getProperty("java.home"));
    static final Path MODULE = Path.of(System.getProperty("braid.root"), "nccl-net-shim");
    static final Path DRIVER = MODULE.resolve("target/native/braid-plugin-driver");
    static final Path TRAFFIC_LIBRARY = MODULE.resolve("target/native/libtest-host.so");

    private static final Path HOST = MODULE.resolve("target/native/test-host");
    private static final String PLUGIN = "libnccl-net-braid.so";

    static StagedTree stage(Path root) throws Exception {
        Program.run(0, Map.of(), MODULE.resolve("build-native"), JDK, "test");
        StagedTree tree = new StagedTree(root);
        Files.createDirectories(tree.jars().resolve("native"));
        Files.copy(MODULE.resolve("target/native").resolve(PLUGIN), tree.plugin());
        Files.createSymbolicLink(tree.runtime(), JDK);
        tree.addJar("transport-core.jar", Path.of(Program.origin(Engines.class)));
        tree.addJar("nccl-net-shim.jar", Path.of(Program.origin(JniEntryPoints.class)));
        for (Path library : libraries()) {
            tree.addJar(library.getFileName().toString(), library);
            tree.unpackNativeParts(library);
        }
        return tree;
    }

    /** Netty's, Agrona's and JNA's jars. */
    static List<Path> libraries() {
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .map(Path::of)
                .filter(jar -> jar.getFileName().toString().matches("(netty|agrona|jna)-.*\\.jar"))
                .toList();
    }

    Path plugin() {
        return root.resolve("lib").resolve(PLUGIN);
    }

    Path jars() {
        return root.resolve("lib/braid");
    }

    Path runtime() {
        return root.resolve("runtime");
    }

    /** Runs one scenario of the C host. */
    String host(int status, Map<String, String> variables, String scenario) throws Exception {
        return Program.run(status, variables, HOST, scenario, plugin());
    }

    /** Runs the driver, which must succeed. */
    String drive(Map<String, String> variables, String arguments) throws Exception {
        List<Object> command = new ArrayList<>(List.of(DRIVER, "--plugin", plugin()));
        command.addAll(List.of(arguments.split(" ", -1)));
        return Program.run(0, variables, command.toArray());
    }

    private void addJar(String name, Path origin) throws IOException {
        Path jar = jars().resolve(name);
        if (!Files.isDirectory(origin)) {
            Files.copy(origin, jar);
            return;
        }
        ToolProvider tool = ToolProvider.findFirst("jar").orElseThrow();
        if (tool.run(System.out, System.err, "cf", jar.toString(), "-C", origin.toString(), ".") != 0) {
            throw new IOException("cannot pack " + origin);
        }
    }

    private void unpackNativeParts(Path jar) throws IOException {
        String jnaFolder = "/com/sun/jna/" + com.sun.jna.Platform.RESOURCE_PREFIX;
        try (FileSystem content = FileSystems.newFileSystem(jar)) {
            for (String folder : List.of("/META-INF/native", jnaFolder)) {
                if (Files.isDirectory(content.getPath(folder))) {
                    try (Stream<Path> parts = Files.list(content.getPath(folder))) {
                        for (Path part : parts.toList()) {
                            Files.copy(part, jars().resolve("native/" + part.getFileName()));
                        }
                    }
                }
            }
        }
    }
}
