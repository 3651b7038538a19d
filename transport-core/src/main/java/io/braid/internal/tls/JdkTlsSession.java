package io.braid.internal.tls;

import io.braid.internal.config.syntax.Text;
import io.braid.internal.util.Memory;
import java.nio.ByteBuffer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** A session of the JDK's, for where BoringSSL cannot load. It is slower, and allocates for each record. */
final class JdkTlsSession implements TlsSession {
    /** The JDK asks for this much room before each record that it writes, and then stays within the standard's. */
    private static final int WRAP_BYTES = MAX_RECORD_BYTES + 512;

    private final SSLEngine engine;
    private final TlsCredentials credentials;
    private final KnownPeers.Check check;
    private final ByteBuffer source = Memory.newView();
    private final ByteBuffer target = Memory.newView();
    private final ByteBuffer wrapped = ByteBuffer.allocate(WRAP_BYTES);
    private boolean established;

    JdkTlsSession(SSLEngine engine, TlsCredentials credentials, KnownPeers.Check check) throws TlsException {
        this.engine = engine;
        this.credentials = credentials;
        this.check = check;
        try {
            engine.beginHandshake();
        } catch (SSLException e) {
            throw failure(e);
        }
    }

    @Override
    public int decrypt(long record, int recordBytes, long to) throws TlsException {
        try {
            SSLEngineResult result = engine.unwrap(
                    Memory.point(source, record, recordBytes), Memory.point(target, to, MAX_RECORD_BYTES));
            if (result.getStatus() != SSLEngineResult.Status.OK || source.hasRemaining()) {
                throw new TlsException(
                        engine.isInboundDone() ? "closed by the peer" : "TLS failed (a record is out of place)");
            }
            finishStep(result);
            return result.bytesProduced();
        } catch (SSLException | RuntimeException e) {
            throw failure(e);
        }
    }

    @Override
    public int encrypt(long from, int length, long to) throws TlsException {
        Memory.point(source, from, length);
        Memory.point(target, to, (length + MAX_PLAINTEXT_BYTES - 1) / MAX_PLAINTEXT_BYTES * MAX_RECORD_BYTES);
        while (source.hasRemaining()) {
            if (!wrap()) {
                throw new TlsException("TLS failed (the session takes no data)");
            }
        }
        return target.position();
    }

    @Override
    public int takeHandshakeOutput(long to) throws TlsException {
        source.limit(0);
        Memory.point(target, to, MAX_FLIGHT_BYTES + MAX_RECORD_BYTES);
        boolean writing = true;
        while (writing && engine.getHandshakeStatus() == HandshakeStatus.NEED_WRAP) {
            writing = wrap();
        }
        return target.position();
    }

    /** Returns whether it wrote a record. */
    private boolean wrap() throws TlsException {
        try {
            SSLEngineResult result = engine.wrap(source, wrapped.clear());
            target.put(wrapped.flip());
            finishStep(result);
            return result.bytesProduced() > 0;
        } catch (SSLException | RuntimeException e) {
            throw failure(e);
        }
    }

    /** A task keeps its failure for the engine's next call. */
    private void finishStep(SSLEngineResult result) throws SSLException {
        for (Runnable task; (task = engine.getDelegatedTask()) != null; ) {
            task.run();
        }
        if (!established && result.getHandshakeStatus() == HandshakeStatus.FINISHED) {
            established = engine.getSession().getPeerCertificates().length > 0;
        }
    }

    @Override
    public boolean isEstablished() {
        return established;
    }

    @Override
    public @Nullable TlsException lapse() {
        return check.lapse();
    }

    @Override
    public String cipher() {
        return engine.getSession().getCipherSuite();
    }

    @Override
    public void close() {}

    private TlsException failure(Exception thrown) {
        for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
            if (cause instanceof TlsException rejection) {
                return rejection;
            }
        }
        return credentials.explain(
                Text.shown(String.valueOf(thrown.getMessage())).replace(":", "").replace('_', ' '));
    }
}
