package io.braid.internal.cli.launch;

import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.tls.SelfSignedCertificate;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code braid cert}. */
@Command(
        name = "cert",
        description = {
            "Make one self-signed certificate for all nodes to share, and print the variables that turn TLS on.",
            "Whoever has its key can join the job, so only its owner may read the files."
        })
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
public final class CertCommand implements Runnable {
    private static final int MAX_DAYS = 36_500;

    /** Another node's clock may be behind this one's. */
    private static final Duration BACKDATED = Duration.ofDays(1);

    @Spec
    CommandSpec spec;

    @Parameters(paramLabel = "FOLDER", description = "Where to write tls.crt and tls.key. It is made if it is missing.")
    Path folder;

    @Option(names = "--days", paramLabel = "N", description = "How long it is valid. Default: ${DEFAULT-VALUE}.")
    int days = 365;

    @Option(names = "--force", description = "Replace the files if they exist.")
    boolean force;

    @Override
    public void run() {
        if (days < 1 || days > MAX_DAYS) {
            throw new UsageException("--days " + days + " is not allowed: use 1 to " + MAX_DAYS);
        }
        // An unset shell variable must not put a private key into the working folder.
        if (folder.toString().isEmpty()) {
            throw new UsageException("the folder's name is empty: name a folder, or . for this one");
        }
        Path certificate = folder.toAbsolutePath().resolve("tls.crt");
        Path key = certificate.resolveSibling("tls.key");
        for (Path file : List.of(certificate, key)) {
            if (!force && Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
                throw new UsageException(file + " exists: name another folder, or replace it with --force");
            }
        }
        Instant now = Instant.now();
        SelfSignedCertificate made = new SelfSignedCertificate(now.minus(BACKDATED), now.plus(Duration.ofDays(days)));
        try {
            if (!Files.isDirectory(folder)) {
                Files.createDirectories(folder, mode("rwx------"));
            }
            write(key, made.keyPem());
            write(certificate, made.certificatePem());
        } catch (IOException e) {
            throw new BraidException("cannot write to " + folder + " (" + e + "): name a folder that you may write to");
        }
        PrintWriter out = spec.commandLine().getOut();
        for (var option : TlsOptions.FILES) {
            Path file = option.equals(TlsOptions.KEY) ? key : certificate;
            out.println("export " + option.name() + "=" + Shell.quote(file.toString()));
        }
    }

    /** The file has its mode before it has any content, and appears whole. */
    private static void write(Path file, String text) throws IOException {
        Path unfinished = Files.createTempFile(file.getParent(), ".tls", "", mode("rw-------"));
        try {
            Files.move(Files.writeString(unfinished, text), file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(unfinished);
        }
    }

    private static FileAttribute<?> mode(String permissions) {
        return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions));
    }
}
