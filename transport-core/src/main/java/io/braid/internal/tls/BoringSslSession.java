package io.braid.internal.tls;

import io.netty.internal.tcnative.CertificateVerifier;
import io.netty.internal.tcnative.SSL;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A session of BoringSSL's, which reads and writes whatever memory its BIO was last pointed at. */
final class BoringSslSession implements TlsSession {
    /** BoringSSL calls it from within a handshake step. */
    static final class Verifier extends CertificateVerifier {
        @Override
        public int verify(long ssl, byte[][] chain, String unused) {
            BoringSslSession session = handshaking.get(ssl);
            return session != null && session.admit(chain) ? X509_V_OK : X509_V_ERR_CERT_REJECTED;
        }
    }

    private static final Map<Long, BoringSslSession> handshaking = new ConcurrentHashMap<>();

    private final long ssl;
    private final long bio;
    private final TlsCredentials credentials;
    private final KnownPeers.Check check;
    private boolean admitted;
    private boolean established;
    private @Nullable TlsException rejection;

    /** Takes {@code ssl} over, unless it throws. */
    BoringSslSession(long ssl, boolean server, TlsCredentials credentials, KnownPeers.Check check) throws TlsException {
        this.ssl = ssl;
        this.credentials = credentials;
        this.check = check;
        // The BIO's own buffer takes what a handshake step writes.
        bio = SSL.bioNewByteBuffer(ssl, MAX_FLIGHT_BYTES);
        if (!server) {
            SSL.setTlsExtHostName(ssl, SERVER_NAME);
            checkWantsInput(SSL.doHandshake(ssl));
        }
        handshaking.put(ssl, this);
    }

    @Override
    public int decrypt(long record, int recordBytes, long to) throws TlsException {
        SSL.bioSetByteBuffer(bio, record, recordBytes, false);
        int result = established ? SSL.readFromSSL(ssl, to, MAX_RECORD_BYTES) : SSL.doHandshake(ssl);
        if (result <= 0) {
            checkWantsInput(result);
        } else if (established) {
            return result;
        } else if (admitted) {
            established = true;
            handshaking.remove(ssl);
        } else {
            throw new TlsException("the peer has shown no certificate");
        }
        return 0;
    }

    @Override
    public int encrypt(long from, int length, long to) throws TlsException {
        int room = (length + MAX_PLAINTEXT_BYTES - 1) / MAX_PLAINTEXT_BYTES * MAX_RECORD_BYTES;
        SSL.bioSetByteBuffer(bio, to, room, true);
        if (SSL.writeToSSL(ssl, from, length) != length) {
            throw failure();
        }
        return room - SSL.bioLengthByteBuffer(bio);
    }

    @Override
    public int takeHandshakeOutput(long to) {
        SSL.bioSetByteBuffer(bio, to, MAX_FLIGHT_BYTES, true);
        return SSL.bioFlushByteBuffer(bio);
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
        return SSL.getCipherForSSL(ssl);
    }

    @Override
    public void close() {
        handshaking.remove(ssl);
        SSL.freeSSL(ssl);
    }

    private boolean admit(byte[][] chain) {
        try {
            check.verify(chain);
            admitted = true;
        } catch (TlsException e) {
            rejection = e;
        } catch (RuntimeException e) {
            rejection = new TlsException("the peer's certificate cannot be checked");
        }
        return admitted;
    }

    private void checkWantsInput(int result) throws TlsException {
        int error = SSL.getError(ssl, result);
        if (error == SSL.SSL_ERROR_ZERO_RETURN) {
            throw new TlsException("closed by the peer");
        }
        if (error != SSL.SSL_ERROR_WANT_READ) {
            throw failure();
        }
    }

    /** The error queue is the thread's, which other sessions share, so it is left empty. */
    private TlsException failure() {
        String error = SSL.getLastError();
        SSL.clearError();
        String reason = error.substring(error.lastIndexOf(':') + 1).toLowerCase(Locale.ROOT);
        return rejection != null
                ? rejection
                : credentials.explain(
                        reason.replaceFirst("^(ssl|tls)v[0-9]_", "").replace('_', ' '));
    }
}
