package io.braid.internal.cli.doctor;

import static io.braid.internal.cli.doctor.Finding.Area.SETTINGS;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.tls.TlsContext;
import io.braid.internal.tls.TlsCredentials;
import io.braid.internal.tls.TlsException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** The TLS files: whether they fit together, for how long, and who may read the key. */
final class TlsCheck {
    private static final Duration EXPIRES_SOON = Duration.ofDays(7);

    private TlsCheck() {}

    static List<Finding> run(Config config) {
        List<Finding> findings = new ArrayList<>();
        if (!TlsOptions.isOn(config)) {
            return findings;
        }
        try (TlsContext context = new TlsContext(config)) {
            Instant until = context.credentials().admittedUntil();
            String certificate = TlsCredentials.describe(context.credentials().certificate());
            findings.add(SETTINGS.ok(context.describe() + " with " + certificate + ", valid until " + until));
            if (until.isBefore(Instant.now().plus(EXPIRES_SOON))) {
                findings.add(SETTINGS.warn(
                        "the certificate or one of its issuers expires at " + until
                                + ", and no stream opens after that",
                        "renew the files before then; a running job takes them up"));
            }
        } catch (UsageException | TlsException e) {
            findings.add(SETTINGS.fail(String.valueOf(e.getMessage()), "fix the cause named above"));
        }
        if (config.isSet(TlsOptions.KEY) && isReadableByAll(config.get(TlsOptions.KEY))) {
            findings.add(SETTINGS.warn(
                    "the mode of BRAID_TLS_KEY=" + config.text(TlsOptions.KEY) + " lets every user read it",
                    "chmod 600 it, or give its Kubernetes volume defaultMode: 0400"));
        }
        return findings;
    }

    private static boolean isReadableByAll(String file) {
        try {
            return Files.getPosixFilePermissions(Path.of(file)).contains(PosixFilePermission.OTHERS_READ);
        } catch (IOException | IllegalArgumentException e) {
            return false;
        }
    }
}
