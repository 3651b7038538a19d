package io.braid.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.spi.Channel;
import io.braid.internal.util.Memory;
import org.junit.jupiter.api.Test;

class OutboxTest {
    /** The small one may lie on another stream, whose acknowledgement takes 40 ms. */
    @Test
    void shouldFinishABulkSendWhileASmallOneBeforeItIsUnacknowledged() {
        long memory = Memory.allocate(1000);
        Outbox outbox = new Outbox(8);
        outbox.post(memory, 8);
        outbox.post(memory, 1000);
        outbox.granted = 2;
        outbox.advance();
        Outbox.Message small = sendNext(outbox);
        Outbox.Message bulk = sendNext(outbox);
        outbox.advance();
        assertThat(outbox.take()).isEqualTo(8);
        assertThat(outbox.take()).isEqualTo(Channel.PENDING);

        bulk.references--;
        outbox.advance();

        assertThat(outbox.take()).isEqualTo(1000);
        assertThat(small.references).isOne();
        assertThat(outbox.delivered).as("a close still waits for the small one").isZero();
        outbox.shutDown(0);
        Memory.free(memory);
    }

    private static Outbox.Message sendNext(Outbox outbox) {
        Outbox.Message message = outbox.unassigned();
        message.references++;
        outbox.assign(message, (int) message.sizeBytes);
        return message;
    }
}
