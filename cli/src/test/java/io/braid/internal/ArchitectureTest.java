package io.braid.internal;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.name;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.ArchConfiguration;
import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.domain.JavaType;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.braid.BraidException;
import io.braid.collective.DataType;
import io.braid.collective.Exchange;
import io.braid.collective.ReduceOp;
import io.braid.internal.util.Deadline;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** It lives in this module because only this one sees all the others. */
class ArchitectureTest {
    private static final String INTERNAL = "io.braid.internal.";
    private static final String SOURCES = "src/main/java/";
    private static final String MAY_USE = "<p>May use";
    private static final Pattern NAME = Pattern.compile("\\{@code\\s+([a-z.]+)}");

    private static final JavaClasses BRAID = importBraid();

    private static JavaClasses importBraid() {
        // The rules need only the names of other libraries' classes, and reading those is slow.
        ArchConfiguration.get().setResolveMissingDependenciesFromClassPath(false);
        return new ClassFileImporter()
                .withImportOption(new ImportOption.DoNotIncludeTests())
                .withImportOption(location -> !location.contains("-tests.jar"))
                .importPackages("io.braid");
    }

    /** What each package's package-info.java says that it may use. */
    private static Map<String, Set<String>> declaredUses() throws IOException {
        Map<String, Set<String>> uses = new TreeMap<>();
        for (Path folder : packageFolders()) {
            String path = folder.toString();
            String name = shortName(
                    path.substring(path.lastIndexOf(SOURCES) + SOURCES.length()).replace('/', '.'));
            Path info = folder.resolve("package-info.java");
            assertThat(info).content().contains(MAY_USE);
            String text = Files.readString(info).replace("\n *", "");
            uses.put(
                    name,
                    NAME.matcher(text.substring(text.indexOf(MAY_USE)))
                            .results()
                            .map(found -> found.group(1))
                            .collect(Collectors.toSet()));
        }
        return uses;
    }

    /** The folders that hold main classes. */
    private static Set<Path> packageFolders() throws IOException {
        Set<Path> folders = new TreeSet<>();
        for (String module : List.of("transport-core", "transport-ucx-bridge", "nccl-net-shim", "cli")) {
            try (Stream<Path> files = Files.walk(Path.of(System.getProperty("braid.root"), module, SOURCES))) {
                files.filter(Files::isRegularFile).forEach(file -> folders.add(file.getParent()));
            }
        }
        return folders;
    }

    private static String shortName(String packageName) {
        return packageName.equals("io.braid.internal") ? "internal" : packageName.replace(INTERNAL, "");
    }

    /** The public exceptions, enums and callbacks, which every package may use. */
    private static boolean isCommon(JavaClass type) {
        return (type.isAssignableTo(BraidException.class) && !type.getName().startsWith(INTERNAL))
                || belongToAnyOf(ReduceOp.class, DataType.class, Exchange.class).test(type);
    }

    @Test
    void shouldUseOnlyThePackagesThatEachPackageDeclares() throws IOException {
        Map<String, Set<String>> used = new TreeMap<>();
        for (JavaClass type : BRAID) {
            Set<String> targets = used.computeIfAbsent(shortName(type.getPackageName()), name -> new TreeSet<>());
            for (Dependency dependency : type.getDirectDependenciesFromSelf()) {
                JavaClass target = dependency.getTargetClass().getBaseComponentType();
                if (target.getName().startsWith("io.braid.")
                        && !isCommon(target)
                        && !target.getPackageName().equals(type.getPackageName())) {
                    targets.add(shortName(target.getPackageName()));
                }
            }
        }
        Map<String, Set<String>> declared = declaredUses();
        assertThat(used.keySet()).isEqualTo(declared.keySet());
        used.forEach((name, targets) -> targets.removeAll(declared.get(name)));
        used.values().removeIf(Set::isEmpty);
        assertThat(used).as("uses that package-info.java does not allow").isEmpty();
    }

    @Test
    void shouldPointEveryDependencyOneWay() throws IOException {
        Map<String, Set<String>> left = declaredUses();
        Set<String> sorted = new HashSet<>();
        for (int passes = left.size(); passes > 0; passes--) {
            left.entrySet().removeIf(each -> sorted.containsAll(each.getValue()) && sorted.add(each.getKey()));
        }
        assertThat(left)
                .as("packages that are in a cycle, use one, or name no package")
                .isEmpty();
    }

    @Test
    void shouldKeepPackagesSmallAndGiveEachNameOneMeaning() throws IOException {
        List<String> names = new ArrayList<>();
        for (Path folder : packageFolders()) {
            List<String> classes = Stream.of(folder.toFile().list())
                    .filter(name -> name.endsWith(".java") && !name.equals("package-info.java"))
                    .toList();
            assertThat(classes).as(folder.toString()).hasSizeLessThanOrEqualTo(15);
            names.addAll(classes);
        }
        assertThat(names).doesNotHaveDuplicates();
    }

    /** A sleep of a fixed length hides a lost wake-up, and a second hook runs out of order. */
    @Test
    void shouldSleepAndExitOnlyThroughTheSharedMechanisms() {
        noClasses()
                .that()
                .resideOutsideOfPackages(INTERNAL + "util", INTERNAL + "cli..")
                .should()
                .dependOnClassesThat(belongToAnyOf(LockSupport.class))
                .orShould()
                .callMethodWhere(target(nameMatching("sleep|wait|addShutdownHook"))
                        .and(target(owner(resideInAnyPackage("java..")))))
                .check(BRAID);
    }

    @Test
    void shouldKeepSocketsThreadsAndClocksOutOfTheProtocol() {
        noClasses()
                .that()
                .resideInAnyPackage(INTERNAL + "protocol..", INTERNAL + "wire", INTERNAL + "collective.membership")
                .should()
                .dependOnClassesThat(resideInAnyPackage(
                                "io.netty..", "com.sun.jna..", "java.nio.channels..", "java.util.concurrent.locks..")
                        .or(belongToAnyOf(
                                Thread.class,
                                java.util.concurrent.Executor.class,
                                java.util.concurrent.Executors.class,
                                java.net.Socket.class,
                                java.net.ServerSocket.class,
                                java.time.Clock.class,
                                java.time.Instant.class)))
                .orShould()
                .callMethodWhere(target(owner(equivalentTo(Deadline.class))).and(not(target(name("describe")))))
                .orShould()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .check(BRAID);
    }

    @Test
    void shouldShowOnlyTheJdksTypesAndItsOwnInThePublicApi() {
        Set<String> leaks = new TreeSet<>();
        int publicClasses = 0;
        for (JavaClass type : BRAID) {
            if (!isPublicApi(type)) {
                continue;
            }
            publicClasses++;
            List<JavaType> supertypes = new ArrayList<>(type.getInterfaces());
            type.getSuperclass().ifPresent(supertypes::add);
            for (JavaType supertype : supertypes) {
                addLeaks(leaks, type.getName(), supertype.getAllInvolvedRawTypes());
            }
            for (JavaMember member : type.getMembers()) {
                if (member.getModifiers().contains(JavaModifier.PUBLIC)
                        || member.getModifiers().contains(JavaModifier.PROTECTED)) {
                    addLeaks(leaks, member.getFullName(), member.getAllInvolvedRawTypes());
                }
            }
        }
        assertThat(publicClasses).isPositive();
        assertThat(leaks).isEmpty();
    }

    @Test
    void shouldLeaveEndingTheProcessToTheCommand() {
        noClasses()
                .that()
                .resideOutsideOfPackage(INTERNAL + "cli..")
                .should()
                .callMethod(System.class, "exit", int.class)
                .orShould()
                .callMethod(Runtime.class, "exit", int.class)
                .orShould()
                .callMethod(Runtime.class, "halt", int.class)
                .check(BRAID);
    }

    private static boolean isPublicApi(JavaClass type) {
        return type.getName().startsWith("io.braid.")
                && !type.getName().startsWith(INTERNAL)
                && type.getModifiers().contains(JavaModifier.PUBLIC)
                && type.getEnclosingClass().map(ArchitectureTest::isPublicApi).orElse(true);
    }

    private static void addLeaks(Set<String> leaks, String place, Set<JavaClass> types) {
        for (JavaClass type : types) {
            JavaClass base = type.getBaseComponentType();
            if (!base.isPrimitive() && !base.getName().startsWith("java.") && !isPublicApi(base)) {
                leaks.add(place + " shows " + base.getName());
            }
        }
    }
}
