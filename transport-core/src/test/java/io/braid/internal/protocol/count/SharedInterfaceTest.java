package io.braid.internal.protocol.count;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Random;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SharedInterfaceTest {
    private static final long TICK_NS = 2_000_000;
    private static final long EPOCH_NS = 12 * TICK_NS;

    private final UnsafeBuffer memory = new UnsafeBuffer(ByteBuffer.allocateDirect(SharedInterface.MEMORY_BYTES));

    /** Its id is also the count that it wants. */
    private final class Sender {
        final int id;
        final SharedInterface view;
        long clockNs;
        boolean leads;

        Sender(int id) {
            this.id = id;
            view = new SharedInterface(memory, id);
        }

        void tick() {
            clockNs += TICK_NS;
            leads = view.lead(id, id, clockNs, EPOCH_NS);
        }
    }

    private static void run(int epochs, Sender... senders) {
        for (long ns = 0; ns < epochs * EPOCH_NS; ns += TICK_NS) {
            for (Sender sender : senders) {
                sender.tick();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4})
    void shouldFindOneLeaderWhateverAnEarlierJobLeft(int seed) {
        byte[] left = new byte[SharedInterface.MEMORY_BYTES];
        new Random(seed).nextBytes(left);
        memory.putBytes(0, left);
        Sender[] senders = {new Sender(3), new Sender(5), new Sender(7)};

        for (int epoch = 0; epoch < 20; epoch++) {
            run(1, senders);
            assertThat(senders).filteredOn(each -> each.leads).containsExactly(senders[0]);
            assertThat(senders[2].view.isFollowing()).isTrue();
            assertThat(senders[2].view.leadersStreams()).isEqualTo(3);
        }
    }

    @Test
    void shouldReplaceALeaderThatHardlySends() {
        Sender first = new Sender(3);
        Sender second = new Sender(5);
        run(2, first, second);

        for (int epoch = 0; epoch < 8; epoch++) {
            first.tick();
            run(1, second);
        }
        run(1, first, second);

        assertThat(second.leads).isTrue();
        assertThat(first.view.isFollowing()).isTrue();
        assertThat(first.view.leadersStreams()).isEqualTo(5);
    }
}
