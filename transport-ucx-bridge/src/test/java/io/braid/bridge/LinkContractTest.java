package io.braid.bridge;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** What a link promises on every backend, between processes. */
class LinkContractTest extends TwoProcessFixture {
    @Test
    void shouldCarrySizesFromZeroOverTheRouteThatWasAskedFor() throws Exception {
        sender.linkTo(receiver);
        List<Long> sizes = List.of(0L, 1L, 0L, 127L, 8191L, 8193L, 65_408L, 65_537L, MIB, 16 * MIB, 32 * MIB + 3, 0L);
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
