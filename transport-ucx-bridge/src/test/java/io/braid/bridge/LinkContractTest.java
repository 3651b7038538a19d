package io.braid.bridge;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** What a link promises on every backend, between processes. */
@ParameterizedClass
@EnumSource(BackendVariant.class)
class LinkContractTest {
    private static final long MIB = 1 << 20;

    /** A close promises 1 s; the rest allows for a loaded machine. */
    private static final long CLOSE_LIMIT_MS = 2500;

    /** Shared by the tests of a variant, so each also shows that the failures before it left the engines usable. */
    private static BridgeProcess sender;

    private static BridgeProcess receiver;

    @Parameter
    BackendVariant variant;

    private boolean killedPeer;

    @BeforeEach
    void startBothEnds() throws IOException {
        if (sender == null) {
            sender = start();
            receiver = start();
        }
        sender.otherOutput().clear();
        receiver.otherOutput().clear();
    }

    @AfterEach
    void checkThatNothingWasPrinted() throws InterruptedException {
        for (BridgeProcess end : sender == null ? List.<BridgeProcess>of() : List.of(sender, receiver)) {
            end.run("flush-output");
            // UCX has its own word for the memory of a peer that was killed.
            assertThat(end.otherOutput()).allMatch(line -> killedPeer && line.contains("UCX"));
        }
    }

    @AfterParameterizedClassInvocation
    static void stopBothEnds() throws InterruptedException {
        if (sender != null) {
            sender.close();
            receiver.close();
            sender = null;
        }
    }

    private BridgeProcess start(String... more) throws IOException {
        return new BridgeProcess(variant.variables(more));
    }

    private static String post(List<Long> sizes) {
        return sizes.stream().map(String::valueOf).collect(Collectors.joining(" ", "post ", ""));
    }

    private static void transfer(List<Long> sizes, List<Long> spaces) throws InterruptedException {
        sender.run(post(sizes));
        receiver.run(post(spaces));
        assertThat(receiver.run("await")).isEqualTo(sizes.toString());
        assertThat(sender.run("await")).isEqualTo(sizes.toString());
    }

    @Test
    void shouldCarrySizesFromZeroOverTheRouteThatWasAskedFor() throws Exception {
        sender.linkTo(receiver);
        List<Long> sizes = List.of(0L, 1L, 0L, 127L, 8191L, 8193L, 65_408L, 65_537L, MIB, 32 * MIB + 3, 0L);
        transfer(sizes, sizes);

        long bytes = sizes.stream().mapToLong(size -> size).sum();
        assertThat(sender.run("backends")).contains(variant.backend + " to " + bytes);
        assertThat(receiver.run("backends")).contains(variant.backend + " from " + bytes);
        assertThat(sender.run("log")).contains("backend " + variant.backend + " because BRAID_BACKEND=", variant.lane);
    }

    @Test
    void shouldKeepOrderAndReportRealSizesInLargerReceivesOfRegisteredMemory() throws Exception {
        sender.linkTo(receiver);
        sender.run("register");
        receiver.run("register");
        Random random = new Random(6);
        List<Long> sizes = LongStream.range(0, 600)
                .mapToObj(i -> (long) random.nextInt(1 << random.nextInt(19)))
                .toList();
        transfer(sizes, sizes.stream().map(size -> size + random.nextInt(5000)).toList());
    }

    @Test
    void shouldHoldSenderBackUntilLateReceiverComes() throws Exception {
        sender.linkTo(receiver);
        List<Long> sizes = Collections.nCopies(8000, 4000L);
        sender.run(post(sizes));
        Thread.sleep(500);
        assertThat(sender.run("backends")).doesNotContain(" to 32000000");

        receiver.run(post(sizes));
        assertThat(receiver.run("await")).isEqualTo(sizes.toString());
        assertThat(sender.run("await")).isEqualTo(sizes.toString());
    }

    @Test
    void shouldRefuseMessageLargerThanItsReceive() throws Exception {
        for (long sizeBytes : new long[] {101, 30_001, MIB + 1, 17 * MIB}) {
            sender.linkTo(receiver);
            transfer(List.of(5L), List.of(5L));
            receiver.run("post " + (sizeBytes - 1));
            sender.run("post " + sizeBytes);

            assertThat(receiver.attempt("await")).contains("UsageException", "" + sizeBytes, "" + (sizeBytes - 1));
            assertThat(sender.attempt("await-failure")).contains("" + sizeBytes, "" + (sizeBytes - 1));
            receiver.run("scrub");
            assertThat(receiver.run("untouched")).isEqualTo("true");
        }
    }

    @Test
    void shouldDeliverCompletedSendsAfterSenderHasClosed() throws Exception {
        sender.linkTo(receiver);
        sender.run("post 0 100 1000");
        sender.run("await");
        sender.run("close");
        Thread.sleep(300);

        assertThat(receiver.run("poll")).isEqualTo("pending");
        receiver.run("post 1000 1000 1000");
        assertThat(receiver.run("await")).isEqualTo("[0, 100, 1000]");
        assertThat(failureOfNextRequest(receiver)).startsWith("PeerLostException");
    }

    /** The failure of one more request, whether posting or waiting reports it. */
    private static String failureOfNextRequest(BridgeProcess end) throws InterruptedException {
        String posted = end.attempt("post " + 40 * MIB);
        return posted.startsWith("ok") ? end.attempt("await") : posted;
    }

    @Test
    void shouldDeliverCompletedSendsOfSenderThatExitsWithoutClosing() throws Exception {
        try (BridgeProcess leaving = start()) {
            leaving.linkTo(receiver);
            leaving.run("post 100 1000");
            leaving.run("await");
            leaving.send("exit");
            assertThat(leaving.awaitExit()).isZero();
        }
        Thread.sleep(300);
        receiver.run("post 1000 1000");
        assertThat(receiver.run("await")).isEqualTo("[100, 1000]");
    }

    /** The receiver is frozen for longer than a close waits. */
    @Test
    void shouldDeliverCompletedSendsToReceiverThatPausesThroughCloseAndExit() throws Exception {
        try (BridgeProcess leaving = start()) {
            leaving.linkTo(receiver);
            receiver.signal("STOP");
            try {
                leaving.run("post 100 1000");
                leaving.run("await");
                assertThat(Long.parseLong(leaving.run("close"))).isLessThan(CLOSE_LIMIT_MS);
                leaving.run("scrub");
                assertThat(Long.parseLong(leaving.run("close-engine"))).isLessThan(CLOSE_LIMIT_MS);
                leaving.send("exit");
                assertThat(leaving.exitsWithin(Duration.ofSeconds(1))).isFalse();
            } finally {
                receiver.signal("CONT");
            }
            assertThat(leaving.awaitExit()).isZero();
        }
        receiver.run("post 1000 1000");
        assertThat(receiver.run("await")).isEqualTo("[100, 1000]");
    }

    @Test
    void shouldCompleteSendWhoseReceiverClosesAtOnce() throws Exception {
        sender.linkTo(receiver);
        receiver.run("post " + MIB);
        sender.run("post " + MIB);
        receiver.send("await");
        receiver.send("close");

        assertThat(sender.run("await")).isEqualTo("[" + MIB + "]");
        assertThat(List.of(receiver.answer(), receiver.answer())).allMatch(answer -> answer.startsWith("ok"));
        assertThat(failureOfNextRequest(sender)).startsWith("PeerLostException");
    }

    @Test
    void shouldNeverDeliverSendThatWasCancelled() throws Exception {
        sender.linkTo(receiver);
        sender.run("post " + 40 * MIB);
        assertThat(Long.parseLong(sender.run("close"))).isLessThan(CLOSE_LIMIT_MS);
        sender.run("scrub");

        assertThat(sender.attempt("await")).contains("Exception", "closed");
        assertThat(failureOfNextRequest(receiver)).startsWith("PeerLostException");
    }

    @Test
    void shouldLeaveMemoryAloneAfterCloseInFlight() throws Exception {
        for (String ending : List.of("close", "deregister")) {
            sender.linkTo(receiver);
            receiver.run("register");
            String many = post(Collections.nCopies(8, 4 * MIB));
            receiver.run(many + " " + 40 * MIB);
            sender.run(many);
            assertThat(Long.parseLong(receiver.run(ending))).isLessThan(CLOSE_LIMIT_MS);
            receiver.run("scrub");

            assertThat(failureOfNextRequest(sender)).contains("Exception");
            assertThat(receiver.run("untouched")).isEqualTo("true");
        }
    }

    @Test
    void shouldNotCompleteSendThatClosingReceiverNeverTook() throws Exception {
        sender.linkTo(receiver);
        sender.run("post " + 10 * MIB);
        sender.send("await");
        Thread.sleep(200);
        receiver.run("close");
        assertThat(sender.answer()).startsWith("PeerLostException");
    }

    @Test
    void shouldCloseWhileSenderIsFrozenAndNameDeadSender() throws Exception {
        try (BridgeProcess victim = start()) {
            victim.linkTo(receiver);
            victim.run("post " + 40 * MIB);
            victim.signal("STOP");
            receiver.run("post " + 40 * MIB + " 100");
            assertThat(Long.parseLong(receiver.run("close"))).isLessThan(CLOSE_LIMIT_MS);
            receiver.run("scrub");
            victim.signal("CONT");
            assertThat(failureOfNextRequest(victim)).startsWith("PeerLostException");
            assertThat(receiver.run("untouched")).isEqualTo("true");

            victim.linkTo(receiver);
            victim.run("post " + 40 * MIB);
            killedPeer = true;
            victim.kill();
            assertThat(failureOfNextRequest(receiver))
                    .startsWith("PeerLostException")
                    .contains("127.0.0.1");
        }
    }

    @Test
    void shouldNotDeliverCancelledSendToReceiverThatWasFrozenAndNameDeadReceiver() throws Exception {
        try (BridgeProcess victim = start()) {
            sender.linkTo(victim);
            victim.run("post " + 40 * MIB);
            victim.send("await");
            victim.signal("STOP");
            sender.run("post " + 40 * MIB);
            assertThat(Long.parseLong(sender.run("close"))).isLessThan(CLOSE_LIMIT_MS);
            sender.run("scrub");
            victim.signal("CONT");
            assertThat(victim.answer()).startsWith("PeerLostException");

            sender.linkTo(victim);
            killedPeer = true;
            victim.kill();
            assertThat(sender.attempt("await-failure"))
                    .startsWith("PeerLostException")
                    .contains("127.0.0.1");
        }
    }

    @Test
    void shouldRunEveryCollectiveOnThreeRanks() throws Exception {
        try (BridgeProcess third = start()) {
            List<BridgeProcess> ranks = List.of(sender, receiver, third);
            for (int rank = 0; rank < 3; rank++) {
                ranks.get(rank).send("collectives " + rank + " 3");
            }
            List<String> answers = List.of(sender.answer(), receiver.answer(), third.answer());
            String gathered = String.join("\t", answers);
            ranks.forEach(rank -> rank.send(gathered));
            assertThat(List.of(sender.answer(), receiver.answer(), third.answer()))
                    .containsOnly("ok []");
        }
    }
}
