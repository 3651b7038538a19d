package io.braid.internal.tls;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.UsageException;
import io.braid.internal.Engines;
import io.braid.internal.config.Config;
import io.braid.internal.spi.Engine;
import io.braid.internal.wire.ListenerAddress;
import io.braid.testing.Certificates;
import io.braid.testing.Needs;
import io.braid.testing.Program;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Files as OpenSSL writes them and as people mix them up, and OpenSSL as a second opinion on the wire. */
class TlsFilesTest {
    private static final String MAKE_FILES = """
            issue() { # NAME ISSUER EXTENSION KEY-OPTIONS...
                name=$1 issuer=$2 extension=$3; shift 3
                openssl req -new -nodes -subj "/CN=$name" -keyout $name.key -newkey "$@" -out request
                echo "$extension" >extension
                if [ $issuer = self ]; then signer="-signkey $name.key"; else signer="-CA $issuer.crt -CAkey $issuer.key"; fi
                openssl x509 -req -in request $signer -set_serial $RANDOM -days ${days:-9} -extfile extension -out $name.crt
            }
            p256="ec -pkeyopt ec_paramgen_curve:P-256"
            issue root self basicConstraints=CA:TRUE $p256
            days=2 issue middle root basicConstraints=CA:TRUE $p256
            issue ec middle extendedKeyUsage=serverAuth $p256
            issue rsa root basicConstraints=CA:FALSE rsa:2048
            issue p384 root basicConstraints=CA:FALSE ec -pkeyopt ec_paramgen_curve:P-384
            issue p521 root basicConstraints=CA:FALSE ec -pkeyopt ec_paramgen_curve:P-521
            issue ed25519 root basicConstraints=CA:FALSE ed25519
            issue weak root basicConstraints=CA:FALSE rsa:1024
            issue unsigning root keyUsage=keyAgreement $p256
            issue underling p384 basicConstraints=CA:FALSE $p256
            cat underling.crt p384.crt >underling-chain.crt
            cat ec.crt middle.crt >chain.crt
            cat root.crt middle.crt ec.crt >reversed.crt
            cat ec.key chain.crt >all.pem
            cat weak.crt root.crt >bundle.crt
            openssl pkey -in rsa.key -traditional -out pkcs1.key
            (openssl ecparam -name prime256v1; openssl ec -in ec.key) >sec1.key
            (openssl x509 -in ec.crt -text; cat middle.crt) >annotated.crt
            openssl x509 -in root.crt -addtrust serverAuth -trustout -out trusted.crt
            for file in chain.crt ec.key root.crt; do (printf '\\357\\273\\277'; sed 's/$/\\r/' $file) >windows-$file; done
            openssl pkey -in ec.key -aes128 -passout pass:word -out locked.key
            openssl ec -in ec.key -aes128 -passout pass:word -out locked-sec1.key
            openssl x509 -in ec.crt -outform der -out binary.crt
            head -n 3 ec.key >cut.key
            sed '2s/^./*/' ec.key >spoilt.key
            sed 3d root.crt >short.crt
            sed 's/PRIVATE KEY/RSA PRIVATE KEY/' rsa.key >pkcs8-as-rsa.key
            openssl ec -in ec.key | sed 's/EC PRIVATE KEY/PRIVATE KEY/' >sec1-as-pkcs8.key
            sed 's/PRIVATE KEY/OPENSSH PRIVATE KEY/' ec.key >ssh.key
            sed 3d rsa.key >short.key
            openssl req -x509 -key ec.key -subj / -addext subjectAltName=critical,DNS:node.test -out nameless.crt
            issue k1 root basicConstraints=CA:FALSE ec -pkeyopt ec_paramgen_curve:secp256k1
            cat root.crt k1.crt >k1-last.crt
            again() { # NAME ISSUER DAYS OUTPUT
                openssl req -new -subj "/CN=$1" -key $1.key -out again
                echo basicConstraints=CA:$([ $1 = middle ] && echo TRUE || echo FALSE) >extension
                openssl x509 -req -in again -CA $2.crt -CAkey $2.key -set_serial $RANDOM -days $3 -extfile extension -out $4.crt
            }
            again middle root -1 expired-middle
            again ec middle -1 expired-ec
            cat ec.crt expired-middle.crt >expired-chain.crt
            mkdir rekeyed; (cd rekeyed; cp ../root.* .; issue middle root basicConstraints=CA:TRUE $p256)
            mkdir other; (cd other; issue root self basicConstraints=CA:TRUE $p256)
            again middle other/root 9 cross-signed-middle
            """;

    @TempDir
    static Path folder;

    @BeforeAll
    static void makeFiles() throws Exception {
        Needs.that(
                Program.run(0, Map.of(), "sh", "-c", "command -v openssl || true")
                        .contains("openssl"),
                "no openssl");
        Program.run(0, Map.of(), "bash", "-ec", "cd \"$0\"\n" + MAKE_FILES, folder);
        Certificates.write(folder.resolve("expired.pem"), Duration.ofDays(-1));
    }

    private static Config config(String certificate, String key, String ca, String provider) {
        Map<String, String> variables = new HashMap<>(
                Certificates.settings(folder.resolve(certificate), folder.resolve(key), folder.resolve(ca)));
        variables.values().removeIf(folder.toString()::equals);
        variables.put("BRAID_TLS_PROVIDER", provider);
        return Config.of(variables);
    }

    @ParameterizedTest
    @CsvSource({
        "chain.crt, ec.key, root.crt, 2",
        "chain.crt, sec1.key, bundle.crt, 2",
        "reversed.crt, ec.key, trusted.crt, 2",
        "annotated.crt, ec.key, root.crt, 2",
        "all.pem, all.pem, root.crt, 2",
        "windows-chain.crt, windows-ec.key, windows-root.crt, 2",
        "ec.crt, ec.key, middle.crt, 2",
        "rsa.crt, rsa.key, root.crt, 9",
        "rsa.crt, pkcs1.key, root.crt, 9",
        "rsa.crt, pkcs8-as-rsa.key, root.crt, 9",
        "chain.crt, sec1-as-pkcs8.key, root.crt, 2",
        "p384.crt, p384.key, root.crt, 9",
        "root.crt, root.key, root.crt, 9"
    })
    void shouldShakeHandsWithEachFormAndKnowTheFirstExpiry(String certificate, String key, String ca, int days)
            throws TlsException {
        for (String provider : new String[] {"boringssl", "jdk"}) {
            try (TlsContext context = new TlsContext(config(certificate, key, ca, provider))) {
                assertThat(context.describe()).matches("TLS 1.3 \\(TLS_\\w+, (BoringSSL|the JDK's)\\)");
                assertThat(Duration.between(Instant.now(), context.credentials().admittedUntil()))
                        .isBetween(Duration.ofDays(days).minusHours(1), Duration.ofDays(days));
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "'', ec.key, root.crt, BRAID_TLS_CERT is not set",
        "chain.crt, ec.key, '', BRAID_TLS_CA is not set",
        "chain.crt, missing.key, root.crt, missing.key does not exist",
        "other, ec.key, root.crt, other is not a regular file",
        "ec.key, ec.crt, root.crt, ec.key has no line -----BEGIN CERTIFICATE",
        "ec.crt, ec.crt, root.crt, ec.crt has no PRIVATE KEY block",
        "binary.crt, ec.key, root.crt, converts a binary one",
        "chain.crt, root.key, root.crt, root.key does not match the certificate \"CN=ec\"",
        "chain.crt, pkcs1.key, root.crt, pkcs1.key does not match",
        "rsa.crt, weak.key, root.crt, weak.key does not match",
        "p384.crt, sec1.key, root.crt, sec1.key does not match",
        "chain.crt, locked.key, root.crt, has a passphrase",
        "chain.crt, locked-sec1.key, root.crt, has a passphrase",
        "chain.crt, cut.key, root.crt, its PRIVATE KEY has no END line",
        "chain.crt, spoilt.key, root.crt, its PRIVATE KEY is not Base64",
        "chain.crt, ec.key, short.crt, short.crt is damaged",
        "expired.pem, expired.pem, root.crt, (self-signed) expired at",
        "chain.crt, ec.key, expired.pem, expired.pem has no valid certificate",
        "rsa.crt, short.key, root.crt, a part of its PRIVATE KEY is missing",
        "chain.crt, ssh.key, root.crt, is in OpenSSH's format",
        "nameless.crt, ec.key, root.crt, Every issuer needs a name",
        "k1-last.crt, k1.key, root.crt, on secp256k1",
        "weak.crt, weak.key, root.crt, RSA with 1024 bits",
        "p521.crt, p521.key, root.crt, EC with 521 bits",
        "ed25519.crt, ed25519.key, root.crt, use EC on P-256 or P-384",
        "unsigning.crt, unsigning.key, root.crt, lacks the key usage digitalSignature"
    })
    void shouldNameWhatIsWrongWithTheFilesAndShowNoKey(String certificate, String key, String ca, String complaint) {
        assertThatThrownBy(() -> Engines.openOnLoopback(config(certificate, key, ca, "auto")))
                .isInstanceOf(UsageException.class)
                .hasMessageContaining(complaint)
                .message()
                .doesNotContainPattern("[A-Za-z0-9+]{40}");
    }

    @ParameterizedTest
    @ValueSource(strings = {"ec.key", "pkcs1.key"})
    void shouldNotShowAKeyThatIsGivenInPlaceOfItsPath(String file) throws IOException {
        String pem = Files.readString(folder.resolve(file));
        String body = pem.replaceAll("-----.*\n", "");

        for (String value : List.of(pem, body, '"' + body.replace("\n", "") + '"', base64(pem))) {
            assertThatThrownBy(() -> Config.of(Map.of("BRAID_TLS_KEY", value)))
                    .hasMessage(
                            "BRAID_TLS_KEY=(PEM text) is not allowed (it is a file's content): use the path of a file");
        }
    }

    private static String base64(String text) {
        return Base64.getEncoder().encodeToString(text.getBytes(StandardCharsets.US_ASCII));
    }

    @ParameterizedTest
    @CsvSource({
        "ec.crt, ec.key, root.crt, put any intermediate certificates",
        "chain.crt, ec.key, other/root.crt, does not chain to BRAID_TLS_CA (",
        "underling-chain.crt, underling.key, root.crt, not a CA certificate",
        "expired-chain.crt, ec.key, root.crt, \"CN=root\") expired at",
        "rsa.crt, rsa.key, middle.crt, does not chain"
    })
    void shouldNotAdmitWhatDoesNotChain(String certificate, String key, String ca, String complaint) {
        TlsCredentials credentials = TlsCredentials.read(config(certificate, key, ca, "auto"));

        assertThatThrownBy(credentials::admittedUntil).hasMessageContaining(complaint);
    }

    @Test
    void shouldFindTheValidPathAmongRenewedCertificatesInAnyOrder() throws Exception {
        List<String> names = Arrays.asList(
                "ec", "expired-ec", "middle", "expired-middle", "cross-signed-middle", "rekeyed/middle", "root");
        Random random = new Random(1);
        for (int round = 0; round < 40; round++) {
            Collections.shuffle(names, random);
            StringBuilder chain = new StringBuilder();
            for (String name : names) {
                chain.append(Files.readString(folder.resolve(name + ".crt")));
            }
            Files.writeString(folder.resolve("shuffled.crt"), chain);

            assertThat(TlsCredentials.read(config("shuffled.crt", "ec.key", "root.crt", "auto"))
                            .admittedUntil())
                    .as("%s", names)
                    .isAfter(Instant.now().plus(Duration.ofDays(1)));
        }
    }

    @Test
    void shouldNotAdmitWhatAnExpiredCaHasSigned() throws Exception {
        Program.run(0, Map.of(), "bash", "-ec", """
                cd "$0"
                openssl req -new -subj /CN=orphan -key underling.key -out request
                openssl x509 -req -in request -CA expired.pem -CAkey expired.pem -set_serial 1 -out orphan.crt
                cat expired.pem root.crt >mixed.crt
                """, folder);

        assertThatThrownBy(
                        TlsCredentials.read(config("orphan.crt", "underling.key", "mixed.crt", "auto"))::admittedUntil)
                .hasMessageContaining("expired at");
    }

    @ParameterizedTest
    @ValueSource(strings = {"boringssl", "jdk"})
    void shouldAgreeWithOpenSslOnVersionAndChainAndGiveNothingToLess(String provider) throws Exception {
        try (Engine engine = Engines.openOnLoopback(config("chain.crt", "ec.key", "root.crt", provider))) {
            int port = ListenerAddress.decode(engine.listen(0).address())
                    .endpoints()
                    .get(0)
                    .port();
            // A hello of a later wire version, which an admitted client gets an answer to.
            Files.write(folder.resolve("hello"), new byte[] {'B', 'R', 'A', 'D', 99, 0, 1, 0});
            String client = "cd \"$0\"; openssl s_client -ign_eof -CAfile root.crt -connect 127.0.0.1:" + port;
            String admitted = " -cert rsa.crt -key rsa.key <hello; true";

            assertThat(Program.run(0, Map.of(), "sh", "-c", client + admitted, folder))
                    .contains("TLSv1.3", "Verify return code: 0 (ok)", "BRAD")
                    .containsPattern("(?s)0 s:CN ?= ?ec.*1 s:CN ?= ?middle");
            assertThat(Program.run(0, Map.of(), "sh", "-c", client + " -tls1_2" + admitted, folder))
                    .contains("alert protocol version")
                    .doesNotContain("BRAD");
            assertThat(Program.run(0, Map.of(), "sh", "-c", client + " <hello; true", folder))
                    .contains("alert")
                    .doesNotContain("BRAD");
        }
    }
}
