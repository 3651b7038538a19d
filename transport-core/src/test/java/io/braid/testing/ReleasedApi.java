package io.braid.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.InputStream;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarFile;
import java.util.stream.Stream;

/**
 * The public Java API of the last release, in released-api.txt: one signature a line, after its type's name. To record
 * a release, run this class with its jars as arguments, and with them and their dependencies on the class path:
 *
 * <pre>
 * java -cp ... io.braid.testing.ReleasedApi transport-core.jar braid-spark.jar braid-djl.jar &gt; released-api.txt
 * </pre>
 */
public final class ReleasedApi {
    private ReleasedApi() {}

    /** Fails if a released signature in these packages is gone or has changed. Additions are allowed. */
    public static void assertKept(String... packages) throws Exception {
        List<String> released;
        try (InputStream in = ReleasedApi.class.getResourceAsStream("/released-api.txt")) {
            released = new String(in.readAllBytes(), StandardCharsets.UTF_8)
                    .lines()
                    .filter(line -> List.of(packages).contains(line.replaceFirst("\\.[A-Z].*", "")))
                    .toList();
        }
        Set<String> lost = new TreeSet<>(released);
        for (String line : released) {
            lost.removeAll(signatures(load(line.split(": ", 2)[0])));
        }
        assertThat(released).isNotEmpty();
        assertThat(lost).as("released, but now gone or changed").isEmpty();
    }

    public static void main(String[] jars) throws Exception {
        Set<String> lines = new TreeSet<>();
        for (String path : jars) {
            try (JarFile jar = new JarFile(path)) {
                for (String file : jar.stream().map(Object::toString).toList()) {
                    if (file.matches("io/braid/(?!internal/).*\\.class")) {
                        lines.addAll(signatures(load(file.replace(".class", "").replace('/', '.'))));
                    }
                }
            }
        }
        lines.forEach(System.out::println);
    }

    private static Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(name, false, ReleasedApi.class.getClassLoader());
    }

    private static List<String> signatures(Class<?> type) {
        if (!Modifier.isPublic(type.getModifiers())) {
            return List.of();
        }
        Set<String> lines = new TreeSet<>(List.of(type.toGenericString()));
        Stream.concat(Stream.ofNullable(type.getGenericSuperclass()), Stream.of(type.getGenericInterfaces()))
                .filter(parent -> parent != Object.class)
                .forEach(parent -> lines.add("is a " + parent.getTypeName()));
        Stream.of(type.getFields()).map(Field::toGenericString).forEach(lines::add);
        Stream.<Executable>concat(Stream.of(type.getConstructors()), Stream.of(type.getDeclaredMethods()))
                .filter(member -> Modifier.isPublic(member.getModifiers()) && !member.isSynthetic())
                .forEach(member -> lines.add(member.toGenericString().replace("synchronized ", "")));
        if (type.isInterface()) {
            // One more would break the programs that implement it.
            lines.add("needs "
                    + Arrays.stream(type.getMethods())
                            .filter(method -> Modifier.isAbstract(method.getModifiers()))
                            .map(Method::getName)
                            .sorted()
                            .toList());
        }
        return lines.stream()
                .map(line -> type.getName() + ": " + line.replace(type.getName() + ".", ""))
                .toList();
    }
}
