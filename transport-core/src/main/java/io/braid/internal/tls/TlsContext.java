package io.braid.internal.tls;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.Option;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Opens an engine's sessions, with the credentials that its files last held in a usable state. The files may be on a
 * mount that stalls, so a thread of its own watches them, and holds no lock meanwhile. Thread-safe.
 */
public final class TlsContext implements AutoCloseable {
    private static final Duration WATCH_EVERY = Duration.ofSeconds(1);

    private static @Nullable String loadFailure;

    private final Config config;
    private final boolean boringSsl;
    private final String description;
    private final KnownPeers peers = new KnownPeers();
    private final Wakeup watcher = new Wakeup();
    private final List<Object> firstVersions;
    private TlsCredentials credentials;
    private SessionFactory sessions;
    private volatile boolean closed;

    /** @throws UsageException if the settings or their files are of no use; the message names the cause */
    public TlsContext(Config config) {
        this.config = config;
        firstVersions = fileVersions();
        credentials = TlsCredentials.read(config);
        boringSsl = loadBoringSsl(config.get(TlsOptions.PROVIDER));
        description = "TLS 1.3 (" + negotiateCipher() + ", " + (boringSsl ? "BoringSSL" : "the JDK's") + ")";
        sessions = newFactory(credentials);
    }

    /** Takes up renewed files from now on, until it is closed. */
    public void startWatching() {
        Threads.daemon("braid-tls-files", this::watch).start();
    }

    public synchronized TlsCredentials credentials() {
        return credentials;
    }

    /** The version, the cipher and the library, for the user. */
    public String describe() {
        return description;
    }

    public synchronized TlsSession open(boolean server) throws TlsException {
        if (closed) {
            throw new TlsException("the transport was closed");
        }
        // If this handshake fails for files that were just renewed, the next one has them.
        watcher.signal();
        return sessions.open(server, peers);
    }

    /** Sessions that are open live on. */
    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            sessions.close();
            watcher.signal();
        }
    }

    /** Files that were of no use are read again, as that may have been only for want of a descriptor. */
    private void watch() {
        List<Object> lastRead = firstVersions;
        Deadline retry = Deadline.NEVER;
        while (!closed) {
            List<Object> versions = fileVersions();
            if (!versions.equals(lastRead) || retry.passed()) {
                lastRead = versions;
                retry = reread() ? Deadline.NEVER : Deadline.after(WATCH_EVERY);
            }
            watcher.awaitUninterruptibly(Deadline.after(WATCH_EVERY));
        }
    }

    /** A renewal writes its files one by one, and those from before serve until the new ones fit together. */
    private boolean reread() {
        try {
            use(TlsCredentials.read(config));
            Log.info("the TLS files have changed, and new connections use them");
            return true;
        } catch (UsageException e) {
            Log.once(Level.WARNING, "the TLS files have changed, and those from before stay in use: " + e.getMessage());
            return false;
        }
    }

    private synchronized void use(TlsCredentials renewed) {
        if (!closed) {
            SessionFactory former = sessions;
            sessions = newFactory(renewed);
            credentials = renewed;
            former.close();
        }
    }

    /** Follows symbolic links, which Kubernetes swaps to renew a secret. */
    private List<Object> fileVersions() {
        List<Object> versions = new ArrayList<>();
        for (Option<String> option : TlsOptions.FILES) {
            try {
                BasicFileAttributes file = Files.readAttributes(Path.of(config.get(option)), BasicFileAttributes.class);
                versions.add(file.fileKey());
                versions.add(file.lastModifiedTime());
                versions.add(file.size());
            } catch (IOException | InvalidPathException e) {
                versions.add(option);
            }
        }
        return versions;
    }

    private SessionFactory newFactory(TlsCredentials from) {
        try {
            return boringSsl ? new BoringSsl(from) : new JdkTls(from);
        } catch (TlsException e) {
            throw unusable(e);
        }
    }

    private static UsageException unusable(TlsException cause) {
        return new UsageException("BRAID_TLS_CERT and BRAID_TLS_KEY cannot be used: " + cause.getMessage());
    }

    private static boolean loadBoringSsl(TlsOptions.Provider wanted) {
        if (wanted == TlsOptions.Provider.JDK) {
            return false;
        }
        String problem = whyNoBoringSsl();
        if (problem == null) {
            return true;
        }
        if (wanted == TlsOptions.Provider.BORINGSSL) {
            throw new UsageException("BRAID_TLS_PROVIDER=boringssl, but " + problem + ": put"
                    + " netty-tcnative-boringssl-static for this machine on the class path, or use"
                    + " BRAID_TLS_PROVIDER=jdk");
        }
        Log.once(
                Level.WARNING,
                problem + ", so the JDK's TLS serves, which is slower. BRAID_TLS_PROVIDER=jdk chooses it without"
                        + " this line");
        return false;
    }

    /** Null once it is loaded. A failure is kept, since each attempt unpacks the library and logs again. */
    private static synchronized @Nullable String whyNoBoringSsl() {
        if (loadFailure == null) {
            try {
                BoringSsl.load();
            } catch (Exception | LinkageError e) {
                loadFailure = "BoringSSL cannot load (" + e + ")";
            }
        }
        return loadFailure;
    }

    /** By a handshake in memory, which also shows that the library can use the key, and loads what later ones need. */
    private String negotiateCipher() {
        SessionFactory factory = newFactory(credentials.trustingItself());
        List<TlsSession> ends = new ArrayList<>();
        long room = 2L * (TlsSession.MAX_FLIGHT_BYTES + TlsSession.MAX_RECORD_BYTES);
        long memory = Memory.allocate(3 * room);
        try {
            ends.add(factory.open(false, new KnownPeers()));
            ends.add(factory.open(true, new KnownPeers()));
            int flightBytes = ends.get(0).takeHandshakeOutput(memory);
            for (int from = 0; !ends.get(1).isEstablished(); from = 1 - from) {
                if (flightBytes == 0) {
                    throw new TlsException("a handshake with them stalls");
                }
                flightBytes = answer(
                        ends.get(1 - from),
                        memory + from * room,
                        flightBytes,
                        memory + (1 - from) * room,
                        memory + 2 * room);
            }
            return ends.get(1).cipher();
        } catch (TlsException e) {
            throw unusable(e);
        } finally {
            ends.forEach(TlsSession::close);
            factory.close();
            Memory.free(memory);
        }
    }

    /** Hands one end the other's records, and returns the size of its own. */
    private static int answer(TlsSession end, long flight, int flightBytes, long to, long plaintext)
            throws TlsException {
        int answerBytes = 0;
        for (long at = flight; at < flight + flightBytes; at += TlsSession.recordBytes(at)) {
            end.decrypt(at, TlsSession.recordBytes(at), plaintext);
            answerBytes += end.takeHandshakeOutput(to + answerBytes);
        }
        return answerBytes;
    }
}
