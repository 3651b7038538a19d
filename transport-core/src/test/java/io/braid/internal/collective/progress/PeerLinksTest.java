package io.braid.internal.collective.progress;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.Engines;
import io.braid.internal.config.Config;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.testing.Ranks;
import java.lang.reflect.Proxy;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A member keeps no more incoming links than its peers can have a use for. */
@Timeout(15)
class PeerLinksTest {
    private final Engine engine = Engines.open(Config.of(Ranks.on("epoll").toMap()));
    private final Acceptor acceptor = engine.listen(0);
    private final LinkRouter router = new LinkRouter(engine, counted(Acceptor.class, acceptor), 0);
    private final PeerLinks links = new PeerLinks(router, 0);
    private final Peer peer = links.addPeer(0, 0, acceptor.address());
    private int accepted;
    private int closed;

    @AfterEach
    void close() {
        engine.close();
    }

    @Test
    void shouldCloseLinksThatNeverSayWhoseTheyAre() throws Exception {
        int useful = LinkPurpose.values().length;
        for (int i = 0; i < useful + 3; i++) {
            engine.connect(0, acceptor.address());
        }

        admitUntil(() -> accepted == useful + 3);

        assertThat(closed).isEqualTo(3);
    }

    @Test
    void shouldCloseASecondLinkForTheSamePurpose() throws Exception {
        links.connect(LinkPurpose.COLLECTIVE, peer);
        links.connect(LinkPurpose.COLLECTIVE, peer);

        admitUntil(() -> closed > 0);

        assertThat(closed).isEqualTo(1);
        assertThat(links.from(LinkPurpose.COLLECTIVE, peer).isReady()).isTrue();
    }

    private void admitUntil(BooleanSupplier condition) throws InterruptedException {
        router.expect(0);
        while (!condition.getAsBoolean()) {
            router.admit((channel, id) -> channel.close());
            Thread.sleep(1);
        }
    }

    /** Counts the channels that an acceptor hands out, and their closes. */
    private <T> T counted(Class<T> type, T real) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (self, method, values) -> {
                    closed += method.getName().equals("close") ? 1 : 0;
                    Object result = method.getName().equals("equals") ? self == values[0] : method.invoke(real, values);
                    if (result instanceof Channel channel) {
                        accepted++;
                        return counted(Channel.class, channel);
                    }
                    return result;
                }));
    }
}
