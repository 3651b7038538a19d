package io.braid.collective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.Settings;
import io.braid.UsageException;
import io.braid.WaitTimeoutException;
import io.braid.internal.rendezvous.SilentNewcomer;
import io.braid.testing.Ranks;
import io.braid.testing.Variables;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** Processes that join a group which is running. */
class GrowTest {
    private static final Duration LONG = Duration.ofSeconds(30);

    private final int port = Ranks.freePort();
    private final Settings job =
            Ranks.on("epoll").with("BRAID_RENDEZVOUS", "127.0.0.1:" + port).with("BRAID_JOB_SECRET", "secret");
    private final Settings joining = job.with("BRAID_JOIN", "on");

    GrowTest() throws IOException {}

    @Test
    void shouldReplaceRankZeroAlthoughItsAddressHasGone() throws Exception {
        CountDownLatch shrunk = new CountDownLatch(1);
        Ranks.each(2, side -> {
            if (side == 1) {
                shrunk.await();
                Settings elsewhere = joining.with("BRAID_RENDEZVOUS", "127.0.0.2:" + port)
                        .with("BRAID_JOIN_HOSTS", "127.0.0.3, 127.0.0.1");
                try (Communicator world = Communicator.fromSettings(elsewhere)) {
                    checkGrown(world, 9);
                }
                return;
            }
            Ranks.run(3, job, world -> {
                assertThat(world.grow(Duration.ZERO)).isEmpty();
                if (world.rank() == 0) {
                    world.close();
                    shrunk.countDown();
                    return;
                }
                assertThatThrownBy(world::barrier).isInstanceOf(RankLostException.class);
                shrunk.await();
                try (Communicator rest = world.shrink();
                        Communicator grown = rest.grow(LONG).orElseThrow()) {
                    assertThat(rest.previousRanks()).containsExactly(1, 2);
                    assertThat(grown.localRank()).isEqualTo(world.localRank());
                    checkGrown(grown, world.rank());
                }
            });
        });
    }

    @Test
    void shouldGoOnWithoutProcessesThatHaveOtherSettingsOrSecrets() throws Exception {
        CountDownLatch refused = new CountDownLatch(1);
        Ranks.each(2, side -> {
            if (side == 1) {
                assertThatThrownBy(() -> Communicator.fromSettings(joining.with("BRAID_SEGMENTS", "3")))
                        .isInstanceOf(UsageException.class)
                        .hasMessageContainingAll("BRAID_SEGMENTS=auto", "BRAID_SEGMENTS=3");
                Settings stranger = joining.with("BRAID_JOB_SECRET", "other").with("BRAID_JOIN_TIMEOUT", "300ms");
                assertThatThrownBy(() -> Communicator.fromSettings(stranger))
                        .isInstanceOf(WaitTimeoutException.class)
                        .hasMessageContainingAll("no running job took this process in", "127.0.0.1:" + port);
                refused.countDown();
                return;
            }
            Ranks.run(1, job, world -> {
                while (refused.getCount() > 0) {
                    assertThat(world.grow(Duration.ofMillis(50))).isEmpty();
                }
            });
        });
    }

    @Test
    void shouldNotTakeInAProcessThatHasGivenUp() throws Exception {
        Ranks.run(1, job, world -> {
            assertThat(world.grow(Duration.ZERO)).isEmpty();
            assertThatThrownBy(() -> Communicator.fromSettings(joining.with("BRAID_JOIN_TIMEOUT", "500ms")))
                    .isInstanceOf(WaitTimeoutException.class);

            assertThat(world.grow(Duration.ofMillis(200))).isEmpty();
        });
    }

    @Test
    void shouldEndRankZerosWaitWhenARankIsLost() throws Exception {
        Ranks.run(3, job.with("BRAID_JOIN_TIMEOUT", "10s"), world -> {
            world.barrier();
            if (world.rank() == 2) {
                world.close();
                return;
            }
            assertThatThrownBy(() -> world.grow(LONG)).isInstanceOf(RankLostException.class);
            try (Communicator rest = world.shrink()) {
                assertThat(rest.previousRanks()).containsExactly(0, 1);
            }
        });
    }

    @Test
    void shouldLeaveNoPortOpenOnceClosed() throws Exception {
        Ranks.run(1, job, world -> {
            world.close();

            assertThatThrownBy(() -> world.grow(Duration.ZERO)).hasMessageContaining("closed");
            assertThatThrownBy(() -> new Socket(InetAddress.getLoopbackAddress(), port).close())
                    .isInstanceOf(ConnectException.class);
        });
    }

    @Test
    void shouldTakeAProcessInByItsCertificateAlone() throws Exception {
        Settings secured = Variables.apply("TLS", job.with("BRAID_JOB_SECRET", ""));
        Ranks.each(2, side -> {
            if (side == 1) {
                try (Communicator world = Communicator.fromSettings(secured.with("BRAID_JOIN", "on"))) {
                    checkGrown(world, 9);
                }
                return;
            }
            Ranks.run(2, secured, world -> {
                try (Communicator grown = world.grow(LONG).orElseThrow()) {
                    checkGrown(grown, world.rank() + 1);
                }
            });
        });
    }

    @Test
    void shouldOpenNoPortWithoutASecret() throws Exception {
        Ranks.run(
                1,
                job.with("BRAID_JOB_SECRET", ""),
                world -> assertThatThrownBy(() -> world.grow(LONG))
                        .isInstanceOf(UsageException.class)
                        .hasMessageContaining("BRAID_JOB_SECRET"));
    }

    @Test
    void shouldRefuseAProcessThatItCannotReachAndGoOn() throws Exception {
        CountDownLatch refused = new CountDownLatch(1);
        Ranks.each(2, side -> {
            if (side == 1) {
                assertThat(SilentNewcomer.awaitRefusal(joining)).contains("could not reach each other within 2 s");
                refused.countDown();
                try (Communicator world = Communicator.fromSettings(joining)) {
                    checkGrown(world, 9);
                }
                return;
            }
            Ranks.run(2, job, world -> {
                assertThat(world.grow(LONG)).isEmpty();
                refused.await();
                try (Communicator grown = world.grow(LONG).orElseThrow()) {
                    checkGrown(grown, world.rank() + 1);
                    assertThatThrownBy(world::barrier).hasMessageContaining("the communicator that grow() returned");
                }
            });
        });
    }

    @Test
    void shouldGiveTheStateOfTheFurthestRankToSurvivorsAndNewcomers() throws Exception {
        CountDownLatch shrunk = new CountDownLatch(1);
        Ranks.each(2, side -> {
            Consumer<Communicator> count = world -> {
                Counter counter = new Counter(shrunk);
                ElasticJob.run(world, counter);
                assertThat(counter.steps).isEqualTo(100);
                assertThat(world.isUsable()).isFalse();
            };
            if (side == 1) {
                shrunk.await();
                count.accept(Communicator.fromSettings(joining));
                return;
            }
            Ranks.run(3, job, world -> {
                if (world.rank() == 0) {
                    assertThatThrownBy(() -> count.accept(world)).hasMessage("a bad batch");
                } else {
                    count.accept(world);
                }
            });
        });
    }

    /** In the first group, rank 2 gets ahead and rank 0 fails. It ends in the next group of three. */
    private static final class Counter implements ElasticJob<RuntimeException> {
        private final CountDownLatch shrunk;
        long steps;

        Counter(CountDownLatch shrunk) {
            this.shrunk = shrunk;
        }

        @Override
        public long progress() {
            return steps;
        }

        @Override
        public byte[] save() {
            return new byte[] {(byte) steps};
        }

        @Override
        public void restore(byte[] state) {
            steps = state[0];
        }

        @Override
        public boolean advance(Communicator world) {
            if (shrunk.getCount() > 0 && world.size() == 3) {
                steps = world.rank() == 2 ? 100 : 99;
                if (world.rank() == 0) {
                    throw new IllegalStateException("a bad batch");
                }
            }
            world.barrier();
            shrunk.countDown();
            return world.size() < 3;
        }
    }

    private static void checkGrown(Communicator world, int name) {
        assertThat(world.previousRanks()).containsExactly(0, 1, -1);
        assertThat(world.allGather(name)).containsExactly(1, 2, 9);
        new RandomOperation(world, RandomOperation.Kind.ALL_REDUCE, 1, 500_000).run();
    }
}
