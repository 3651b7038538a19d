package io.braid.internal.dial;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.internal.Engines;
import io.braid.internal.config.Config;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.PairListener;
import io.braid.internal.spi.FixedAddressEngine.WrongServerException;
import io.braid.internal.util.Wakeup;
import io.braid.testing.Await;
import io.braid.testing.Ranks;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** On Linux, all of 127.0.0.0/8 is this host. */
@EnabledOnOs(OS.LINUX)
class ServerDialerTest {
    private final FixedAddressEngine near = Engines.openForFixedAddresses(Config.of(Map.of()));
    private final FixedAddressEngine far = Engines.openForFixedAddresses(Config.of(Map.of()));
    private final InetAddress first = InetAddress.getAllByName("127.0.0.1")[0];
    private final InetAddress second = InetAddress.getByName("127.0.0.2");
    private final HostPort server = new HostPort("server", Ranks.freePort());
    private final AtomicReference<List<InetAddress>> published = new AtomicReference<>(List.of());
    private ServerDialer dialer;

    ServerDialerTest() throws IOException {}

    @AfterEach
    void close() {
        if (dialer != null) {
            dialer.close();
        }
        near.close();
        far.close();
        Await.until(
                "its thread has ended",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().equals("braid-dial")));
    }

    @Test
    void shouldFindAServerThatIsNamedLateStartsLateAndMoves() throws IOException {
        dial("secret");
        Await.until("the name is unknown", () -> "its name does not resolve".equals(dialer.problem()));
        published.set(List.of(first));
        Await.until("the port refuses", () -> dialer.problem().contains("refused"));

        PairListener listener = listen(second, "secret");
        published.set(List.of(second));

        assertReached(listener, second);
    }

    @Test
    void shouldTryEveryAddressAndEverySecret() throws IOException {
        listen(first, "another job's");
        published.set(List.of(first, second));
        dial("unknown", "secret");
        Await.until("a round has failed", () -> dialer.problem() != null);
        assertThat(dialer.problem()).contains("127.0.0.1: it has another secret", "127.0.0.2: ");

        assertReached(listen(second, "secret"), second);
    }

    @Test
    void shouldStopWhenEveryAddressHasTheWrongServer() throws IOException {
        listen(first, "another job's");
        published.set(List.of(first));

        dial("secret");

        assertThatThrownBy(() -> Await.until("it fails", () -> dialer.poll() != null))
                .isInstanceOf(WrongServerException.class);
    }

    @Test
    void shouldOutlastTheWrongServerIfItIsPersistent() throws IOException {
        try (FixedAddressEngine former = Engines.openForFixedAddresses(Config.of(Map.of()))) {
            former.listenAt(new InetSocketAddress(first, server.port()), "another job's");
            dialer = ServerDialer.startPersistent(near, List.of(at(first)), "secret");
            Await.until("it meets the wrong server", () -> dialer.wrongServer() != null);
            assertThat(dialer.poll()).isNull();
        }
        Await.until("that has gone", () -> dialer.wrongServer() == null);

        assertReached(listen(first, "secret"), first);
    }

    @Test
    void shouldTryEveryPlaceAndSayWhatEachAnswered() throws IOException {
        listen(first, "another job's");
        dialer = ServerDialer.startPersistent(near, List.of(at(first), at(second)), "secret");
        Await.until("a round has failed", () -> dialer.problem() != null);
        assertThat(dialer.problem()).contains(at(first) + ": it has another secret", at(second) + ": ");
        assertThat(dialer.wrongServer()).isNull();

        assertReached(listen(second, "secret"), second);
    }

    @Test
    void shouldDialAgainWhenAServerAdmitsItAndClosesWithoutTakingItsLinks() throws IOException {
        PairListener leaving = listen(first, "secret");
        Wakeup admitted = new Wakeup();
        leaving.signalOnProgress(admitted);
        published.set(List.of(first));
        dial("secret");
        Await.until("it is admitted", admitted::consume);

        PairListener successor = listen(second, "secret");
        published.set(List.of(second));
        leaving.close();

        assertReached(successor, second);
    }

    @Test
    void shouldKeepNoCallerWaitingForTheResolver() {
        CompletableFuture<List<InetAddress>> answer = new CompletableFuture<>();
        dialer = ServerDialer.start(near, List.of(server), List.of("secret"), false, host -> answer.join());

        assertThat(dialer.poll()).isNull();
        dialer.close();

        answer.complete(List.of(first));
    }

    @Test
    void shouldAskTheSystemAndListenEverywhereForAName() throws UnknownHostException {
        assertThat(SystemResolver.lookUp("localhost")).startsWith(first).allMatch(InetAddress::isLoopbackAddress);
        assertThat(SystemResolver.lookUp("::1")).containsExactly(InetAddress.getAllByName("::1"));
        assertThat(Hosts.toListenOn(new HostPort("node0", 9)).getAddress()).matches(InetAddress::isAnyLocalAddress);
        assertThat(Hosts.toListenOn(new HostPort("LocalHost", 9)).getAddress()).matches(InetAddress::isLoopbackAddress);
        assertThat(Hosts.toListenOn(new HostPort("127.0.0.2", 9))).isEqualTo(new InetSocketAddress(second, 9));
    }

    private void dial(String... secrets) {
        dialer = ServerDialer.start(near, List.of(server), List.of(secrets), false, host -> {
            if (published.get().isEmpty()) {
                throw new UnknownHostException(host);
            }
            return published.get();
        });
    }

    private HostPort at(InetAddress address) {
        return new HostPort(address.getHostAddress(), server.port());
    }

    private PairListener listen(InetAddress address, String secret) throws IOException {
        return far.listenAt(new InetSocketAddress(address, server.port()), secret);
    }

    private void assertReached(PairListener listener, InetAddress address) {
        Await.until("the server has a client", () -> listener.poll() != null);
        Await.until("the client has its links", () -> dialer.poll() != null);
        assertThat(dialer.reached()).isEqualTo(address);
    }
}
