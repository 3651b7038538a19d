package io.braid.internal.tcp.link;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.internal.codec.CodingPolicy;
import io.braid.internal.protocol.LinkOptions;
import io.braid.internal.protocol.count.StreamCount;
import io.braid.internal.tcp.connect.OutboundHandshakes;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.SocketProvider;
import io.braid.internal.util.Deadline;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class LinkDialerTest {
    /** The links have lost their routes, so each one's first dial throws. */
    @Test
    void shouldFailEachLinkWhoseTaskThrowsAndKeepServingTheOthers() throws Exception {
        EventLoop loop = new EventLoop("main", SocketProvider.JDK, EventLoop.Spin.NEVER);
        CountDownLatch released = new CountDownLatch(2);
        LinkContext context = new LinkContext(
                new LinkOptions(0, 0, 4096, Long.MAX_VALUE, false, true, CodingPolicy.Mode.NEVER),
                null,
                null,
                null,
                true,
                loop,
                new LinkDialer(loop, new OutboundHandshakes(loop, SocketProvider.JDK, null, null)),
                null,
                null,
                null,
                side -> released.countDown());
        List<Route> routes =
                new ArrayList<>(List.of(new Route(null, new InetSocketAddress(InetAddress.getLoopbackAddress(), 1))));
        List<SendingLink> links = List.of(
                new SendingLink(context, null, routes, new byte[0], List.of(StreamCount.fixed(1))),
                new SendingLink(context, null, routes, new byte[0], List.of(StreamCount.fixed(1))));
        routes.clear();
        loop.start();
        try {
            links.forEach(link -> link.link().startTimer());

            assertThat(released.await(30, TimeUnit.SECONDS)).isTrue();
            for (SendingLink link : links) {
                assertThatThrownBy(link.channel()::isConnected).hasCauseInstanceOf(IndexOutOfBoundsException.class);
            }
        } finally {
            loop.stop();
            loop.join(Deadline.after(Duration.ofSeconds(30)));
        }
    }
}
