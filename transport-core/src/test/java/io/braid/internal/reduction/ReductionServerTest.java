package io.braid.internal.reduction;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.Engines;
import io.braid.internal.config.Config;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.ServerLoad;
import io.braid.internal.util.Deadline;
import io.braid.testing.Await;
import io.braid.testing.CapturedLog;
import io.braid.testing.TestServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Whom a server admits. Each group here has one rank, which only joins. */
@Timeout(60)
class ReductionServerTest {
    private static final long GROUP_BYTES = ServedGroup.memoryBytes(terms(1, 0));
    private static final ReductionServer.Limits ONE_GROUP = new ReductionServer.Limits(GROUP_BYTES, GROUP_BYTES);

    private final FixedAddressEngine engine = Engines.openForFixedAddresses(Config.of(Map.of()));
    private final List<ServerJoin> joins = new ArrayList<>();
    private final CapturedLog log = new CapturedLog();

    @AfterEach
    void stop() {
        joins.forEach(ServerJoin::close);
        engine.close();
        log.close();
    }

    @Test
    void shouldGiveAGroupsMemoryToItsNextAttemptAndToNobodyElse() throws Exception {
        try (TestServer server = new TestServer(ONE_GROUP)) {
            assertThat(join(server, TestServer.SECRET, terms(1, 0))).isNull();

            assertThat(join(server, TestServer.SECRET, terms(2, 1))).contains("raise --memory");
            assertThat(join(server, TestServer.SECRET, terms(1, 1))).isNull();
            assertThat(server.server.load()).isEqualTo(new ServerLoad(1, GROUP_BYTES, GROUP_BYTES, 0, 1));
        }
    }

    @Test
    void shouldLetNoSecondProcessTakeARanksPlace() throws Exception {
        try (TestServer server = new TestServer(ONE_GROUP)) {
            assertThat(join(server, TestServer.SECRET, terms(1, 0))).isNull();

            assertThat(join(server, TestServer.SECRET, terms(1, 0))).contains("does not fit");
        }
    }

    @Test
    void shouldAdmitByTheLatestSecretThatItsFileHeld(@TempDir Path folder) throws Exception {
        Path file = Files.writeString(folder.resolve("secret"), "first");
        try (TestServer server = new TestServer(ONE_GROUP, Map.of("BRAID_JOB_SECRET_FILE", file.toString()))) {
            Files.writeString(file, "second\n");
            server.server.reloadSecret();
            Files.writeString(file, "");
            server.server.reloadSecret();

            assertThat(join(server, "first", terms(1, 0))).contains("another secret");
            assertThat(join(server, "", terms(1, 0))).contains("another secret");
            assertThat(join(server, "second", terms(1, 0))).isNull();
            assertThat(log.warnings()).anyMatch(line -> line.contains("keeps its former secret"));
        }
    }

    @Test
    void shouldLeaveTheSumsToTheGroupsOnceAHelperCannotStart() {
        AtomicInteger starts = new AtomicInteger();
        SumHelpers helpers = new SumHelpers(4, work -> new Thread(work) {
            @Override
            public synchronized void start() {
                starts.incrementAndGet();
                throw new OutOfMemoryError("unable to create native thread");
            }
        });

        helpers.offer(() -> {});
        helpers.offer(() -> {});

        assertThat(starts).hasValue(1);
        assertThat(log.warnings()).singleElement().asString().contains("limit on threads");
    }

    /** Returns why it failed, or null. */
    private String join(TestServer server, String secret, PieceHeader.Join terms) {
        HostPort address = HostPort.parse("the server", server.address);
        ServerJoin join = new ServerJoin(engine, address, List.of(ReductionSettings.secret(secret)), terms);
        joins.add(join);
        Await.until("the server answers", () -> join.advance(Deadline.NEVER));
        return join.failure();
    }

    private static PieceHeader.Join terms(long groupId, int attempt) {
        return new PieceHeader.Join(PieceHeader.VERSION, groupId, 0, 1, PieceHeader.MIN_PIECE_BYTES, attempt);
    }
}
