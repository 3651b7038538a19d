package io.braid.internal.tls;

import static io.braid.internal.tls.TlsCredentials.describe;
import static io.braid.internal.tls.TlsCredentials.whyNotValid;

import io.braid.internal.config.syntax.Text;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.cert.CertPathValidator;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.PKIXParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Admits the certificates that chain to a trusted one, by the JDK's PKIX validation. It follows one path through what
 * the peer has sent and searches no further, so the work is linear whatever a stranger sends. Thread-safe.
 */
final class PeerVerifier {
    private static final int MAX_REMEMBERED = 4096;

    private final List<X509Certificate> trusted;

    /** Until when each certificate is admitted. A link dials many streams, and a validation makes much garbage. */
    private final Map<ByteBuffer, Instant> admitted = new ConcurrentHashMap<>();

    PeerVerifier(List<X509Certificate> trusted) {
        this.trusted = List.copyOf(trusted);
    }

    /** Throws unless the first certificate is admitted. The handshake proves that the peer has its key. */
    void verify(byte[][] presented) throws TlsException {
        if (presented.length == 0 || presented.length > TlsCredentials.MAX_CHAIN_LENGTH) {
            throw new TlsException("the peer has sent " + presented.length + " certificates, and 1 to "
                    + TlsCredentials.MAX_CHAIN_LENGTH + " are allowed");
        }
        ByteBuffer leaf = ByteBuffer.wrap(presented[0]);
        if (Instant.now().isBefore(admitted.getOrDefault(leaf, Instant.MIN))) {
            return;
        }
        List<X509Certificate> chain = new ArrayList<>();
        try {
            for (byte[] der : presented) {
                chain.add(TlsCredentials.parse(der));
            }
        } catch (CertificateException e) {
            throw new TlsException("the peer's certificate cannot be read");
        }
        Instant until = validate(chain, "the peer's");
        if (admitted.size() >= MAX_REMEMBERED) {
            admitted.clear();
        }
        admitted.put(leaf, until);
    }

    /** Returns until when the first certificate is admitted, or throws why it is not. */
    Instant validate(List<X509Certificate> chain, String whose) throws TlsException {
        List<X509Certificate> unused = new ArrayList<>(chain);
        List<X509Certificate> path = new ArrayList<>();
        Instant until = Instant.MAX;
        String detail = "";
        for (X509Certificate last = unused.remove(0); last != null; last = takeIssuer(unused, last)) {
            String notValid = whyNotValid(last);
            if (notValid != null) {
                throw new TlsException(whose + " certificate " + notValid);
            }
            path.add(last);
            until = earlier(until, last);
            if (path.size() == 1 && trusted.contains(last)) {
                return until;
            }
            for (X509Certificate anchor : trusted) {
                if (isNamedAsIssuer(anchor, last)) {
                    String problem = whyNotAnchored(path, anchor);
                    if (problem == null) {
                        return earlier(until, anchor);
                    }
                    detail = " (" + problem + ")";
                }
            }
        }
        throw new TlsException(whose + " certificate " + describe(chain.get(0)) + " does not chain to BRAID_TLS_CA"
                + detail + ". Give all nodes the same CA, and put any intermediate certificates in BRAID_TLS_CERT");
    }

    /** Null if the path leads to the anchor. PKIX does not look at an anchor's own dates. */
    private static @Nullable String whyNotAnchored(List<X509Certificate> path, X509Certificate anchor) {
        try {
            PKIXParameters parameters = new PKIXParameters(Set.of(new TrustAnchor(anchor, null)));
            parameters.setRevocationEnabled(false);
            CertPathValidator.getInstance("PKIX")
                    .validate(CertificateFactory.getInstance("X.509").generateCertPath(path), parameters);
            return whyNotValid(anchor);
        } catch (GeneralSecurityException e) {
            return Text.shown(String.valueOf(e.getMessage()));
        }
    }

    private static @Nullable X509Certificate takeIssuer(List<X509Certificate> candidates, X509Certificate issued) {
        for (int index = 0; index < candidates.size(); index++) {
            if (isNamedAsIssuer(candidates.get(index), issued)) {
                return candidates.remove(index);
            }
        }
        return null;
    }

    private static boolean isNamedAsIssuer(X509Certificate issuer, X509Certificate issued) {
        return issuer.getSubjectX500Principal().equals(issued.getIssuerX500Principal());
    }

    private static Instant earlier(Instant until, X509Certificate certificate) {
        Instant expiry = certificate.getNotAfter().toInstant();
        return expiry.isBefore(until) ? expiry : until;
    }
}
