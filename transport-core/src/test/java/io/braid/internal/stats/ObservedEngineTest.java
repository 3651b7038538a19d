package io.braid.internal.stats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.braid.internal.config.Config;
import io.braid.internal.spi.Engine;
import io.braid.testing.Await;
import io.braid.testing.CapturedLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ObservedEngineTest {
    private final ScriptedEngine inner = new ScriptedEngine();
    private final CapturedLog log = new CapturedLog();
    private Config config;
    private StatsFolder folder;

    @TempDir
    Path parent;

    @BeforeEach
    void setUp() {
        config = Config.of(Map.of("BRAID_STATS_DIR", parent.toString()));
        folder = StatsFolder.candidates(config).get(0);
    }

    @AfterEach
    void restoreLog() {
        log.close();
    }

    @Test
    void shouldGiveEachEngineAFileAndRemoveItAtTheEnd() throws Exception {
        Engine closed = ObservedEngine.around(inner, config);
        Engine flushed = ObservedEngine.around(new ScriptedEngine(), config);
        Await.until("both have a file", () -> fileCount() == 2);

        closed.close();
        assertThat(fileCount()).isEqualTo(1);
        flushed.flush();
        assertThat(folder.path()).isEmptyDirectory();
        flushed.close();
    }

    @Test
    void shouldLogTheTotalsOnce() {
        inner.totals.bytesSent = 123_456;
        Engine engine = ObservedEngine.around(inner, Config.of(Map.of("BRAID_STATS", "off")));
        engine.flush();
        engine.close();
        engine.close();

        assertThat(inner.closed).isTrue();
        assertThat(log.lines())
                .filteredOn(line -> line.contains(" bytes_sent=123456 "))
                .hasSize(1);
    }

    @Test
    void shouldRunOnAndNotFollowALinkInThePlaceOfItsFolder(@TempDir Path target) throws Exception {
        Path bystander = Files.createFile(target.resolve("1-a.counters"));
        Files.createSymbolicLink(folder.path(), target);

        try (Engine engine = ObservedEngine.around(inner, config)) {
            Await.until(
                    "it has warned", () -> log.lines().stream().anyMatch(line -> line.contains("set BRAID_STATS_DIR")));
        }

        assertThat(target.toFile().listFiles()).containsExactly(bystander.toFile());
    }

    @Test
    void shouldRefuseAFolderThatOthersCanEnter() throws IOException {
        Files.setPosixFilePermissions(
                Files.createDirectory(folder.path()), PosixFilePermissions.fromString("rwxrwxrwx"));
        assertThatIOException().isThrownBy(folder::prepare).withMessageContaining("mode 700");
    }

    @Test
    void shouldSweepUnlockedFilesAndNothingElse() throws IOException {
        folder.prepare();
        Path dead = Files.createFile(folder.path().resolve("0-a.counters"));
        Path starting = Files.createFile(folder.path().resolve("0-b.counters.draft"));
        Path foreign = Files.createFile(folder.path().resolve("notes.txt"));

        assertThat(folder.liveFiles()).isEmpty();

        assertThat(dead).doesNotExist();
        assertThat(starting).exists();
        assertThat(foreign).exists();
    }

    private int fileCount() {
        String[] names = folder.path().toFile().list((in, name) -> name.endsWith(StatsFolder.SUFFIX));
        return names == null ? 0 : names.length;
    }
}
