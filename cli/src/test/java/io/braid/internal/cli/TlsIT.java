package io.braid.internal.cli;

import static io.braid.internal.cli.CliProcess.braid;
import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Certificates;
import io.braid.testing.Ranks;
import io.braid.testing.Variables;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** TLS through the command, on the bundled Java. */
class TlsIT {
    @TempDir
    Path folder;

    @Test
    void shouldMakeAPrivateCertificateThatAJobRunsWith() throws Exception {
        Path made = folder.resolve("it's new");

        CliProcess.shell("cd '" + folder + "' && umask 0 && eval \"$(\"$braid\" cert \"it's new\")\" && cd / &&"
                        + " test -n \"$BRAID_TLS_CA\" && \"$braid\" allreduce -g 2 -b 1M -e 1M -w 0 -n 2")
                .assertStatus(0);

        assertThat(Files.getPosixFilePermissions(made)).isEqualTo(PosixFilePermissions.fromString("rwx------"));
        assertThat(Files.getPosixFilePermissions(made.resolve("tls.key")))
                .isEqualTo(Files.getPosixFilePermissions(made.resolve("tls.crt")))
                .isEqualTo(PosixFilePermissions.fromString("rw-------"));
        String key = Files.readString(made.resolve("tls.key"));
        assertThat(braid("cert", made.toString()).assertStatus(2).err()).contains("exists", "--force");
        assertThat(made.resolve("tls.key")).hasContent(key);
        assertThat(CliProcess.shell("cd '" + folder + "' && \"$braid\" cert ''")
                        .assertStatus(2)
                        .err())
                .contains("name is empty");
    }

    @Test
    void shouldHaveTheDoctorWarnOfExpiryAndShowNoSecret() throws Exception {
        Path file = Certificates.write(folder.resolve("tls.pem"), Duration.ofDays(2));
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r--r--"));
        Map<String, String> variables = new HashMap<>(Certificates.settings(file, file, file));
        variables.put(
                "BRAID_JOB_SECRET_FILE",
                Files.writeString(folder.resolve("job"), "hunter2\r\n").toString());

        CliProcess.Result doctor = braid(variables, "doctor", "--nodes", "1");

        assertThat(doctor.out() + doctor.err())
                .contains("TLS 1.3 (TLS_", "expires at", "every user read it")
                .doesNotContain("hunter2", "PRIVATE");
    }

    /** The server has no secret, and `braid allreduce` makes one up for its ranks. */
    @Test
    void shouldSumOnAServerThatAdmitsByCertificateAndUseTheRingWithoutOne() throws Exception {
        String address = "127.0.0.1:" + Ranks.freePort();
        String servers = "BRAID_REDUCERS_MIN=1 BRAID_REDUCERS=" + address;
        String[] job = "allreduce -g 2 -b 2M -e 2M -w 0 -n 2".split(" ");

        try (CliProcess server = CliProcess.start(Certificates.shared(), "reducer", "--listen", address)) {
            CliProcess.await("the server", () -> server.out().contains("listening"));

            assertThat(braid(Variables.parse("TLS " + servers), job)
                            .assertStatus(0)
                            .err())
                    .doesNotContain("ring");
            assertThat(braid(Variables.parse(servers), job).assertStatus(0).err())
                    .contains("use the ring", "it requires TLS");
            server.process.destroy();
            assertThat(server.finish().err()).containsOnlyOnce("has joined").contains("all connections use TLS 1.3");
        }
    }

    @Test
    void shouldShowTheCipherInStat() throws Exception {
        Map<String, String> variables = new HashMap<>(Certificates.shared());
        variables.put("BRAID_STATS_DIR", folder.toString());

        try (CliProcess driver = CliProcess.driver(variables, "idle", "--links", "2", "--seconds", "120")) {
            CliProcess.await(
                    "a link's cipher",
                    () -> braid(variables, "stat", "--all").out().contains("by tcp with TLS_"));
            driver.process.descendants().forEach(ProcessHandle::destroyForcibly);
        }
    }
}
