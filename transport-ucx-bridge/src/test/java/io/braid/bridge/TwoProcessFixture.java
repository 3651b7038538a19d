package io.braid.bridge;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** A sender and a receiver in processes of their own, on each backend in turn. */
@ParameterizedClass
@EnumSource(BackendVariant.class)
abstract class TwoProcessFixture {
    static final long MIB = 1 << 20;

    /** Shared by the tests of a variant, so each also shows that the failures before it left the engines usable. */
    static BridgeProcess sender;

    static BridgeProcess receiver;

    @Parameter
    BackendVariant variant;

    boolean killedPeer;

    @BeforeEach
    void startBothEnds() throws IOException {
        if (sender == null) {
            sender = start();
            receiver = start();
        }
        sender.otherOutput().clear();
        receiver.otherOutput().clear();
    }

    @AfterEach
    void checkThatNothingWasPrinted() throws InterruptedException {
        for (BridgeProcess end : sender == null ? List.<BridgeProcess>of() : List.of(sender, receiver)) {
            end.run("flush-output");
            // UCX has its own word for the memory of a peer that was killed.
            assertThat(end.otherOutput()).allMatch(line -> killedPeer && line.contains("UCX"));
        }
    }

    @AfterParameterizedClassInvocation
    static void stopBothEnds() throws InterruptedException {
        if (sender != null) {
            sender.close();
            receiver.close();
            sender = null;
        }
    }

    BridgeProcess start(String... more) throws IOException {
        return new BridgeProcess(variant.variables(more));
    }

    static String post(List<Long> sizes) {
        return sizes.stream().map(String::valueOf).collect(Collectors.joining(" ", "post ", ""));
    }

    static void transfer(List<Long> sizes, List<Long> spaces) throws InterruptedException {
        sender.run(post(sizes));
        receiver.run(post(spaces));
        assertThat(receiver.run("await")).isEqualTo(sizes.toString());
        assertThat(sender.run("await")).isEqualTo(sizes.toString());
    }
}
