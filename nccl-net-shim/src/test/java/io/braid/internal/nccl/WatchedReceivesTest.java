package io.braid.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.spi.Channel;
import io.braid.testing.Program;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Under NCCL's LL protocols the GPU polls the receive buffer, so such a receive must reach the link as watched. */
class WatchedReceivesTest extends PluginFixture {
    private static final String ALL_VERSIONS = " watched".repeat(7);

    @Test
    void shouldWatchTheReceivesThatNcclMarksAndAllInVersionsWithNoMark() throws Exception {
        assertThat(receives(Map.of()))
                .containsExactly("LL:" + ALL_VERSIONS, "Simple:" + " watched".repeat(3) + " plain".repeat(4));
    }

    @Test
    void shouldWatchEveryReceiveIfNcclWasToldToMarkNone() throws Exception {
        assertThat(receives(Map.of("NCCL_NET_OPTIONAL_RECV_COMPLETION", "0")))
                .containsExactly("LL:" + ALL_VERSIONS, "Simple:" + ALL_VERSIONS);
    }

    @Test
    void shouldPassTheMarkOnToTheLink() {
        List<String> calls = new ArrayList<>();
        Channel link = (Channel) Proxy.newProxyInstance(
                Channel.class.getClassLoader(), new Class<?>[] {Channel.class}, (proxy, method, arguments) -> {
                    calls.add(method.getName());
                    return null;
                });
        Comm comm = ResourceTable.add(new Comm(1, link, false));

        JniEntryPoints.receive(comm.id(), 1, 4096, 8, true);
        JniEntryPoints.receive(comm.id(), 1, 4096, 8, false);

        assertThat(calls).containsExactly("promisePolling", "postWatched", "post");
    }

    private static List<String> receives(Map<String, String> variables) throws Exception {
        return Program.run(0, variables, StagedTree.MODULE.resolve("target/native/watched-receives"))
                .lines()
                .toList();
    }
}
