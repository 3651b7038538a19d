package io.braid.internal.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.BraidException;
import io.braid.internal.codec.CodingPolicy;
import io.braid.internal.codec.WireRate;
import io.braid.internal.protocol.LinkOptions;
import io.braid.internal.tcp.connect.OutboundHandshakes;
import io.braid.internal.tcp.connect.Route;
import io.braid.internal.tcp.link.Linger;
import io.braid.internal.tcp.link.LinkContext;
import io.braid.internal.tcp.link.LinkDialer;
import io.braid.internal.tcp.link.LocalIdentity;
import io.braid.internal.tcp.link.ReceivingLink;
import io.braid.internal.tcp.socket.EventLoop;
import io.braid.internal.tcp.socket.SocketProvider;
import io.braid.internal.util.Deadline;
import io.braid.internal.wire.Greeting;
import io.braid.internal.wire.Secret;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class TcpAcceptorTest {
    @Test
    void shouldRefuseLinksBeyondItsLimitUntilOneIsAccepted() throws Exception {
        EventLoop loop = new EventLoop("main", SocketProvider.JDK, EventLoop.Spin.NEVER);
        LinkRegistry links = new LinkRegistry();
        LinkContext context = new LinkContext(
                new LinkOptions(0, 0, 4096, Long.MAX_VALUE, false, true, CodingPolicy.Mode.NEVER),
                new LocalIdentity(1, "", 0),
                new AtomicLong(),
                new WireRate(),
                true,
                loop,
                new LinkDialer(loop, new OutboundHandshakes(loop, SocketProvider.JDK, null, null)),
                null,
                null,
                new Linger(Duration.ZERO),
                links::remove);
        TcpAcceptor acceptor = new TcpAcceptor(null, null, null, links, 2, () -> {});
        loop.start();
        try {
            ReceivingLink first = link(context, 1);
            acceptor.admit(first, Greeting.NO_ATTACHMENT);
            acceptor.admit(link(context, 2), Greeting.NO_ATTACHMENT);

            assertThatThrownBy(() -> acceptor.admit(link(context, 3), Greeting.NO_ATTACHMENT))
                    .isInstanceOf(BraidException.class)
                    .hasMessageContaining("2 links are waiting");
            assertThat(acceptor.accept()).isSameAs(first.channel());
            acceptor.admit(link(context, 4), Greeting.NO_ATTACHMENT);
            assertThat(links.all()).hasSize(3);
        } finally {
            loop.stop();
            loop.join(Deadline.after(Duration.ofSeconds(30)));
        }
    }

    /** A link that has no stream, and so never dials. */
    private static ReceivingLink link(LinkContext context, long id) {
        Secret secret = new Secret(id, id);
        Greeting.Hello hello = new Greeting.Hello(
                Greeting.Kind.OPEN, true, true, 0, 0, 1, 2, id, secret, secret, null, "", Greeting.NO_ATTACHMENT);
        return new ReceivingLink(
                context, hello, new Route(null, new InetSocketAddress(InetAddress.getLoopbackAddress(), 1)));
    }
}
