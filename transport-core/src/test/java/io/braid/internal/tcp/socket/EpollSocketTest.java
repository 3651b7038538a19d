package io.braid.internal.tcp.socket;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.braid.internal.util.Memory;
import io.braid.testing.Needs;
import io.netty.channel.epoll.Epoll;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class EpollSocketTest {
    /** A stream's owner takes an IOException for the stream's end, and any other for a fault that fails the link. */
    @Test
    void shouldReportEnotconnAsAnErrorOfTheConnection() throws IOException {
        Needs.that(Epoll.isAvailable(), "Netty's native epoll needs Linux");
        EpollSocket socket = EpollSocket.open(false);
        long space = Memory.allocate(8);
        try {
            assertThat(socket.hasConnected()).isFalse();
            assertThatIOException().isThrownBy(() -> socket.read(space, 8));
        } finally {
            socket.close(false);
            Memory.free(space);
        }
    }
}
