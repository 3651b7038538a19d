package io.braid.testing;

import io.braid.internal.tls.SelfSignedCertificate;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;

/** Self-signed certificates for tests, each in one file with its key. */
public final class Certificates {
    private static Path shared;

    private Certificates() {}

    /** The settings of the one certificate that a JVM's tests share. */
    public static synchronized Map<String, String> shared() {
        if (shared == null) {
            try {
                shared = write(Files.createTempFile("braid-test", ".pem"), Duration.ofDays(1));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            shared.toFile().deleteOnExit();
        }
        return settings(shared, shared, shared);
    }

    /** Writes a new certificate, which has expired if {@code validFor} is negative. */
    public static Path write(Path file, Duration validFor) throws IOException {
        Instant now = Instant.now();
        SelfSignedCertificate made = new SelfSignedCertificate(now.minus(Duration.ofDays(30)), now.plus(validFor));
        return Files.writeString(file, made.certificatePem() + made.keyPem());
    }

    public static Map<String, String> settings(Path certificate, Path key, Path ca) {
        return Map.of(
                "BRAID_TLS_CERT",
                certificate.toString(),
                "BRAID_TLS_KEY",
                key.toString(),
                "BRAID_TLS_CA",
                ca.toString());
    }
}
