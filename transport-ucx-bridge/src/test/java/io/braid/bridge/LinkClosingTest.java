package io.braid.bridge;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Await;
import io.braid.testing.Slow;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a link promises on every backend when one end closes, exits, freezes or dies. */
class LinkClosingTest extends TwoProcessFixture {
    /** Shows that a close does not wait for its peer. CloseBudgetTest shows how long it does wait. */
    private static final long CLOSE_LIMIT_MS = Await.DEADLINE.toMillis();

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
    @Slow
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
    @Slow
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
    void shouldDeliverCompletedSendsToReceiverThatPausesThroughCloseWithOpenSends() throws Exception {
        sender.linkTo(receiver);
        List<Long> sizes = Collections.nCopies(30, 1000L);
        receiver.signal("STOP");
        try {
            sender.run(post(sizes));
            sender.run("await");
            sender.run("post " + 40 * MIB + " 100");
            assertThat(Long.parseLong(sender.run("close"))).isLessThan(CLOSE_LIMIT_MS);
            sender.run("scrub");
        } finally {
            receiver.signal("CONT");
        }

        receiver.run(post(sizes));
        assertThat(receiver.run("await")).isEqualTo(sizes.toString());
        assertThat(failureOfNextRequest(receiver)).startsWith("PeerLostException");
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
    @Slow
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
    @Slow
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
}
