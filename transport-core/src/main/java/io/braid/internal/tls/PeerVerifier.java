package io.braid.internal.tls;

import static io.braid.internal.tls.TlsCredentials.describe;
import static io.braid.internal.tls.TlsCredentials.whyNotValid;

import io.braid.internal.config.syntax.Text;
import io.braid.internal.util.BoundedMap;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.cert.CertPathBuilder;
import java.security.cert.CertPathValidator;
import java.security.cert.CertStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.CollectionCertStoreParameters;
import java.security.cert.PKIXBuilderParameters;
import java.security.cert.PKIXCertPathBuilderResult;
import java.security.cert.PKIXParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509CertSelector;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.stream.Collectors;

/** Admits the certificates from which the JDK's PKIX builder finds a path to a trusted one. Thread-safe. */
final class PeerVerifier {
    private static final int MAX_REMEMBERED = 4096;

    private final List<X509Certificate> trusted;

    /** Until when each certificate is admitted. A link dials many streams, and a validation makes much garbage. */
    private final Map<ByteBuffer, Instant> admitted = Collections.synchronizedMap(new BoundedMap<>(MAX_REMEMBERED));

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
        admitted.put(leaf, validate(chain, "the peer's"));
    }

    /** Returns until when the first certificate is admitted, or throws why it is not. */
    Instant validate(List<X509Certificate> chain, String whose) throws TlsException {
        X509Certificate leaf = chain.get(0);
        String notValid = whyNotValid(leaf);
        if (notValid != null) {
            throw new TlsException(whose + " certificate " + notValid);
        }
        if (trusted.contains(leaf)) {
            return leaf.getNotAfter().toInstant();
        }
        Map<X509Certificate, X509Certificate> signers = signers(chain);
        if (!signers.containsKey(leaf)) {
            boolean named =
                    trusted.stream().anyMatch(anchor -> chain.stream().anyMatch(each -> isNamedAsIssuer(anchor, each)));
            throw new TlsException(whose + " certificate " + describe(leaf) + " does not chain to BRAID_TLS_CA"
                    + (named ? " (the names fit, but a signature does not)" : "")
                    + ". Give all nodes the same CA, and put any intermediate certificates in BRAID_TLS_CERT");
        }
        try {
            return buildPath(leaf, signers.keySet());
        } catch (GeneralSecurityException e) {
            throw new TlsException(whose + " certificate " + explain(leaf, signers, e));
        }
    }

    /** Returns the first expiry on the path. */
    private Instant buildPath(X509Certificate leaf, Set<X509Certificate> candidates) throws GeneralSecurityException {
        X509CertSelector target = new X509CertSelector();
        target.setCertificate(leaf);
        // PKIX does not look at an anchor's own dates.
        Set<TrustAnchor> anchors = trusted.stream()
                .filter(anchor -> whyNotValid(anchor) == null)
                .map(anchor -> new TrustAnchor(anchor, null))
                .collect(Collectors.toSet());
        PKIXBuilderParameters parameters = new PKIXBuilderParameters(anchors, target);
        parameters.setRevocationEnabled(false);
        parameters.setMaxPathLength(TlsCredentials.MAX_CHAIN_LENGTH);
        parameters.addCertStore(CertStore.getInstance("Collection", new CollectionCertStoreParameters(candidates)));
        PKIXCertPathBuilderResult found =
                (PKIXCertPathBuilderResult) CertPathBuilder.getInstance("PKIX").build(parameters);
        Instant until = earlier(Instant.MAX, found.getTrustAnchor().getTrustedCert());
        for (Certificate each : found.getCertPath().getCertificates()) {
            until = earlier(until, (X509Certificate) each);
        }
        return until;
    }

    /**
     * The certificates whose signatures lead back to a trusted one, each with a signer. The builder gets no others: it
     * tries every order of certificates that share a name, so a stranger could make it try thousands of paths.
     */
    private Map<X509Certificate, X509Certificate> signers(List<X509Certificate> chain) {
        Map<X509Certificate, X509Certificate> signers = new HashMap<>();
        // Valid ones first, so that a refusal does not blame an expired certificate that has a successor.
        Queue<X509Certificate> issuers = new PriorityQueue<>(Comparator.comparing(each -> whyNotValid(each) != null));
        issuers.addAll(trusted);
        while (!issuers.isEmpty()) {
            X509Certificate issuer = issuers.remove();
            for (X509Certificate each : chain) {
                if (!signers.containsKey(each) && !trusted.contains(each) && hasSigned(issuer, each)) {
                    signers.put(each, issuer);
                    issuers.add(each);
                }
            }
        }
        return signers;
    }

    /** The builder says only that it has found no path. The validator says what is wrong with one. */
    private static String explain(
            X509Certificate leaf, Map<X509Certificate, X509Certificate> signers, GeneralSecurityException noPath) {
        List<X509Certificate> path = new ArrayList<>();
        for (X509Certificate each = leaf; each != null; each = signers.get(each)) {
            String notValid = whyNotValid(each);
            if (notValid != null) {
                return notValid;
            }
            path.add(each);
        }
        GeneralSecurityException cause = noPath;
        try {
            PKIXParameters parameters = new PKIXParameters(Set.of(new TrustAnchor(path.remove(path.size() - 1), null)));
            parameters.setRevocationEnabled(false);
            CertPathValidator.getInstance("PKIX")
                    .validate(CertificateFactory.getInstance("X.509").generateCertPath(path), parameters);
        } catch (GeneralSecurityException e) {
            cause = e;
        }
        return describe(leaf) + " does not chain to BRAID_TLS_CA (" + Text.shown(String.valueOf(cause.getMessage()))
                + "). Issue the certificates again without that fault";
    }

    private static boolean hasSigned(X509Certificate issuer, X509Certificate issued) {
        if (!isNamedAsIssuer(issuer, issued)) {
            return false;
        }
        try {
            issued.verify(issuer.getPublicKey());
            return true;
        } catch (GeneralSecurityException e) {
            return false;
        }
    }

    private static boolean isNamedAsIssuer(X509Certificate issuer, X509Certificate issued) {
        return issuer.getSubjectX500Principal().equals(issued.getIssuerX500Principal());
    }

    private static Instant earlier(Instant until, X509Certificate certificate) {
        Instant expiry = certificate.getNotAfter().toInstant();
        return expiry.isBefore(until) ? expiry : until;
    }
}
