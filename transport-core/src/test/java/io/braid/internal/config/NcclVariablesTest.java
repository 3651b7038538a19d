package io.braid.internal.config;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Variables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NcclVariablesTest {
    /** The tuning variables of NCCL's Socket transport and of Fast Socket. */
    static final List<String> NUMERIC =
            Stream.of("""
            SOCKET_NTHREADS NSOCKS_PERTHREAD SOCKET_RETRY_CNT SOCKET_RETRY_SLEEP_MSEC SOCKET_SNDBUF SOCKET_RCVBUF
            SOCKET_INLINE SOCKET_MIN_TASKSIZE COLLNET_ENABLE DYNAMIC_CHUNK_SIZE INLINE_THRESHOLD THREAD_SPIN_ENABLE
            SOCK_BUSY_POLL SOCK_NOTSENT_LOWAT SOCK_SEND_BUF MIN_ZCOPY_SIZE FLOW_PLACEMENT_ENABLE NUM_FLOW_ENGINE
            QUEUE_SKIP TX_CPU_START RX_CPU_START""".split("\\s+")).map(name -> "NCCL_" + name).toList();

    private static Config config(String assignments) {
        return Config.of(Variables.parse(assignments));
    }

    @ParameterizedTest
    @CsvSource({
        "NCCL_SOCKET_NTHREADS=2 NCCL_NSOCKS_PERTHREAD=8, BRAID_STREAMS, 16",
        "NCCL_SOCKET_NTHREADS=2 NCCL_NSOCKS_PERTHREAD=8, BRAID_THREADS, 2",
        "NCCL_SOCKET_NTHREADS=99 NCCL_NSOCKS_PERTHREAD=9223372036854775807, BRAID_STREAMS, 64",
        "NCCL_SOCKET_NTHREADS=-2, BRAID_STREAMS, auto",
        "NCCL_NSOCKS_PERTHREAD=010, BRAID_STREAMS, 8",
        "NCCL_NUM_FLOW_ENGINE=6 NCCL_SOCKET_NTHREADS=2, BRAID_STREAMS, 6",
        "NCCL_NUM_FLOW_ENGINE=6 NCCL_SOCKET_NTHREADS=2 NCCL_FLOW_PLACEMENT_ENABLE=0, BRAID_STREAMS, 2",
        "NCCL_FLOW_PLACEMENT_ENABLE=true, BRAID_FLOW_PLACEMENT, off",
        "NCCL_SOCKET_SNDBUF=0x100000, BRAID_SEND_BUFFER_BYTES, 1MiB",
        "NCCL_SOCK_SEND_BUF=4096, BRAID_SEND_BUFFER_BYTES, 4KiB",
        "NCCL_SOCKET_RCVBUF=65537, BRAID_RECEIVE_BUFFER_BYTES, 65537",
        "NCCL_SOCKET_RCVBUF=99999999999999999999, BRAID_RECEIVE_BUFFER_BYTES, 0",
        "NCCL_SOCK_NOTSENT_LOWAT=16384, BRAID_NOT_SENT_BYTES, 16KiB",
        "NCCL_DYNAMIC_CHUNK_SIZE=524288, BRAID_CHUNK_BYTES, 512KiB",
        "NCCL_SOCKET_INLINE=65536, BRAID_INLINE_BYTES, 64KiB",
        "NCCL_SOCK_BUSY_POLL=50, BRAID_BUSY_POLL, 50us",
        "NCCL_MIN_ZCOPY_SIZE=8192, BRAID_ZERO_COPY_MIN_BYTES, 8KiB",
        "NCCL_MIN_ZCOPY_SIZE=0, BRAID_ZERO_COPY, off",
        "NCCL_TX_CPU_START=8, BRAID_SEND_CPUS, 8-11",
        "NCCL_RX_CPU_START=0 BRAID_THREADS=2, BRAID_RECEIVE_CPUS, 0-1",
        "NCCL_RX_CPU_START=-2, BRAID_RECEIVE_CPUS, none"
    })
    void shouldMapOntoBraidsSettings(String assignments, String name, String expected) {
        assertThat(config(assignments).text(OptionCatalog.find(name))).isEqualTo(expected);
    }

    @Test
    void shouldLetBraidsOwnVariableWinAndTellTheSource() {
        Config config = config("NCCL_SOCKET_NTHREADS=2 BRAID_STREAMS=5");
        assertThat(config.get(TcpOptions.STREAMS)).isEqualTo(5);
        assertThat(config.source(TcpOptions.STREAMS)).isEqualTo("BRAID_STREAMS");
        assertThat(config.source(TcpOptions.THREADS)).isEqualTo("NCCL_SOCKET_NTHREADS");
        assertThat(config.remarks()).contains("BRAID_STREAMS wins over NCCL_SOCKET_NTHREADS");
    }

    @Test
    void shouldSpinAndInlineNoLessThanAskedFor() {
        Config config = config("NCCL_THREAD_SPIN_ENABLE=1 NCCL_INLINE_THRESHOLD=2048");
        assertThat(config.get(TcpOptions.SPIN)).isGreaterThan(Duration.ofMinutes(1));
        assertThat(config.isSet(TcpOptions.INLINE_BYTES)).isFalse();
    }

    @Test
    void shouldWarnOfASuffixThatNcclDrops() {
        assertThat(config("NCCL_DYNAMIC_CHUNK_SIZE=4M").warnings())
                .containsExactly(
                        "NCCL_DYNAMIC_CHUNK_SIZE=4M is read as 4, as in NCCL: use a plain number",
                        "BRAID_CHUNK_BYTES=4KiB is as near as Braid comes to the 4 from NCCL_DYNAMIC_CHUNK_SIZE");
    }

    @Test
    void shouldAccountForEveryVariableInTheLogAndInTheDocs() throws IOException {
        String page = Files.readString(Path.of(System.getProperty("braid.root"), "docs", "fast-socket.md"));
        for (String name : NUMERIC) {
            assertThat(page).contains("`" + name + "`");
            for (String value : List.of("-1", "0", "1", "65536", "junk")) {
                Config config = config(name + "=" + value);
                assertThat(Stream.concat(config.warnings().stream(), config.remarks().stream()))
                        .as("%s=%s", name, value)
                        .anyMatch(note -> note.contains(name));
            }
        }
    }
}
