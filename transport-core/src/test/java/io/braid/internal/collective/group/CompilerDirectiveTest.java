package io.braid.internal.collective.group;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.config.Config;
import io.braid.internal.os.HotSpot;
import io.braid.testing.Program;
import io.braid.testing.Ranks;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class CompilerDirectiveTest {
    @Test
    void shouldGiveTheJvmADirectiveThatNamesOnlyBraidsOwnCode() throws Exception {
        String directives = directivesAfterForming("-XX:+TieredCompilation");

        List<String> named = Pattern.compile("([\\w/]+/\\w+)(/\\*)?\\.[*\\w]")
                .matcher(directives)
                .results()
                .map(match -> match.group(1) + (match.group(2) == null ? ".class" : "/"))
                .toList();
        assertThat(directives).contains("Exclude:true");
        assertThat(named)
                .contains("io/braid/internal/collective/reduce/ReductionKernels.class", "io/braid/internal/tcp/")
                .allMatch(name -> name.startsWith("io/braid/") && ClassLoader.getSystemResource(name) != null);
    }

    @Test
    void shouldAddNoDirectiveWhereC2IsTheOnlyCompiler() throws Exception {
        assertThat(directivesAfterForming("-XX:-TieredCompilation"))
                .contains("Directive: (default)")
                .doesNotContain("io/braid");
    }

    @Test
    void shouldWantTheDirectiveOnlyWhereNoCoreIsSpareAndTheUserAllowsIt() {
        int cores = Runtime.getRuntime().availableProcessors();
        Config usual = Config.of(Map.of());
        Config off = Config.of(Map.of("BRAID_COMPILER_DIRECTIVE", "off"));

        assertThat(GroupConfig.of(usual, 1000, cores, 0).limitsCompiler()).isTrue();
        assertThat(GroupConfig.of(usual, 1000, cores / 2, 0).limitsCompiler()).isFalse();
        assertThat(GroupConfig.of(off, 1000, cores, 0).limitsCompiler()).isFalse();
    }

    private static String directivesAfterForming(String flag) throws Exception {
        return Program.run(
                0,
                Map.of(),
                Program.JAVA,
                flag,
                "-XX:ActiveProcessorCount=2",
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName());
    }

    static final class Main {
        private Main() {}

        public static void main(String[] arguments) throws Exception {
            Ranks.run(2, Ranks.on("jdk"), world -> world.barrier());
            System.out.println(HotSpot.execute("Compiler.directives_print"));
        }
    }
}
