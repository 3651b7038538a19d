package io.braid.internal;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.name;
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
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

/** It lives in this module because only this one sees all the others. */
class ArchitectureTest {
    private static final String INTERNAL = "io.braid.internal.";

    private static final JavaClasses BRAID = importBraid();

    private static JavaClasses importBraid() {
        // The rules need only the names of other libraries' classes, and reading those is slow.
        ArchConfiguration.get().setResolveMissingDependenciesFromClassPath(false);
        return new ClassFileImporter()
                .withImportOption(new ImportOption.DoNotIncludeTests())
                .withImportOption(location -> !location.contains("-tests.jar"))
                .importPackages("io.braid");
    }

    /** What each part may use. A part can only name parts above it here, so there is no cycle. */
    private static Map<String, Set<String>> allowedUses() {
        Map<String, Set<String>> uses = new LinkedHashMap<>();
        for (String line : """
                vocabulary:
                config: vocabulary
                spi: vocabulary config
                host: vocabulary config spi
                protocol: vocabulary config spi host
                tcp: vocabulary config spi host protocol
                stats: vocabulary config spi host
                backend: vocabulary config spi host
                ucx: vocabulary config spi host backend
                aeron: vocabulary config spi host backend
                engines: vocabulary config spi host tcp stats backend
                api: vocabulary config spi host engines
                algorithms: vocabulary config spi host api
                rendezvous: vocabulary config spi host engines api algorithms
                collective: vocabulary config spi host engines api rendezvous algorithms
                nccl: vocabulary config spi host backend engines
                cli: vocabulary config spi host stats backend engines api rendezvous collective
                """.lines().toList()) {
            List<String> words = List.of(line.split(":? |:$"));
            Set<String> used = Set.copyOf(words.subList(1, words.size()));
            assertThat(uses.keySet().containsAll(used)).as(line).isTrue();
            uses.put(words.get(0), used);
        }
        return uses;
    }

    /** The public exceptions, enums and callbacks are words that every part speaks. */
    private static String partOf(JavaClass type) {
        String name = type.getPackageName();
        if (name.startsWith(INTERNAL)) {
            return name.substring(INTERNAL.length()).replaceAll("\\..*", "");
        }
        if (type.isAssignableTo(BraidException.class)
                || belongToAnyOf(ReduceOp.class, DataType.class, Exchange.class).test(type)) {
            return "vocabulary";
        }
        return Map.of("io.braid", "api", "io.braid.internal", "engines", "io.braid.collective", "collective")
                .getOrDefault(name, name);
    }

    @Test
    void shouldPointEveryDependencyOneWay() {
        Map<String, Set<String>> allowed = allowedUses();
        Set<String> parts = new HashSet<>();
        Set<String> breaches = new TreeSet<>();
        for (JavaClass type : BRAID) {
            String part = partOf(type);
            parts.add(part);
            for (Dependency dependency : type.getDirectDependenciesFromSelf()) {
                JavaClass target = dependency.getTargetClass().getBaseComponentType();
                if (target.getName().startsWith("io.braid.")
                        && !partOf(target).equals(part)
                        && !allowed.getOrDefault(part, Set.of()).contains(partOf(target))) {
                    breaches.add(type.getName() + " uses " + target.getName());
                }
            }
        }
        assertThat(parts).containsExactlyInAnyOrderElementsOf(allowed.keySet());
        assertThat(breaches).isEmpty();
    }

    @Test
    void shouldKeepSocketsThreadsAndClocksOutOfTheProtocol() {
        noClasses()
                .that()
                .resideInAPackage(INTERNAL + "protocol..")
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
