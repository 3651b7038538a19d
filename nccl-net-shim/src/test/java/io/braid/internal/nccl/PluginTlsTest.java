package io.braid.internal.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Program;
import io.braid.testing.Variables;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PluginTlsTest extends PluginFixture {
    @Test
    void shouldKeepNcclsContractAndNameTheCipher() throws Exception {
        assertThat(tree.drive(Variables.parse("TLS NCCL_DEBUG=INFO"), "check"))
                .containsPattern("using Braid .* over TLS 1.3 \\(TLS_\\w+, BoringSSL\\)");
    }

    @Test
    void shouldLoadNoTlsUnlessItIsSet() throws Exception {
        assertThat(tree.drive(Variables.parse("BRAID_JAVA_OPTS=-verbose:class"), "start"))
                .contains("TcpEngine")
                .doesNotContain("tcnative", "TlsContext", "javax.net.ssl");
    }

    /** NCCL would answer a failed init with its own sockets. */
    @ParameterizedTest
    @CsvSource({
        "BRAID_TLS_KEY=/missing, /missing does not exist, listen",
        "BRAID_JAVA_HOME=/missing, BRAID_JAVA_HOME, listen",
        "BRAID_TLS_KEY=/missing NCCL_NET=Braid, /missing does not exist, init"
    })
    void shouldLeaveNcclNoWayToFallBackToClearText(String fault, String cause, String failingCall) throws Exception {
        String output =
                Program.run(1, Variables.parse("TLS " + fault), StagedTree.DRIVER, "start", "--plugin", tree.plugin());

        assertThat(output).contains(cause).containsPattern("driver.*" + failingCall);
    }
}
