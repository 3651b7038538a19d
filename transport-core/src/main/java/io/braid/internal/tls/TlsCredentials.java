package io.braid.internal.tls;

import static io.braid.internal.config.SettingFiles.unusable;
import static io.braid.internal.config.TlsOptions.CA;
import static io.braid.internal.config.TlsOptions.CERT;
import static io.braid.internal.config.TlsOptions.KEY;

import io.braid.UsageException;
import io.braid.internal.config.Config;
import io.braid.internal.config.Option;
import io.braid.internal.config.SettingFiles;
import io.braid.internal.config.TlsOptions;
import io.braid.internal.config.syntax.Text;
import java.io.ByteArrayInputStream;
import java.math.BigInteger;
import java.security.AlgorithmParameters;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.interfaces.ECPublicKey;
import java.security.interfaces.RSAPublicKey;
import java.security.spec.ECGenParameterSpec;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the three files held when they were read: this process's certificates and key, and whom it admits. */
public final class TlsCredentials {
    static final int MAX_CHAIN_BYTES = 16 << 10;
    static final int MAX_CHAIN_LENGTH = 8;

    private static final int MIN_RSA_BITS = 2048;

    /** The object identifiers of P-256 and P-384. Other curves have as many bits. */
    private static final Set<String> CURVES = Set.of("1.2.840.10045.3.1.7", "1.3.132.0.34");

    /** This process's own certificate comes first. */
    final List<X509Certificate> chain;

    final PrivateKey key;
    final PeerVerifier verifier;

    private TlsCredentials(List<X509Certificate> chain, PrivateKey key, PeerVerifier verifier) {
        this.chain = chain;
        this.key = key;
        this.verifier = verifier;
    }

    /** @throws UsageException if a setting is missing or a file is of no use; the message names it and the cure */
    static TlsCredentials read(Config config) {
        for (Option<String> option : TlsOptions.FILES) {
            if (!config.isSet(option)) {
                throw new UsageException(option.name() + " is not set, and TLS needs all of BRAID_TLS_CERT,"
                        + " BRAID_TLS_KEY and BRAID_TLS_CA: set it, or unset the others. A self-signed certificate is"
                        + " its own CA");
            }
        }
        List<X509Certificate> chain = readCertificates(config, CERT);
        PrivateKey key = readKey(config, chain);
        checkOwnChain(config, chain);
        List<X509Certificate> trusted = readCertificates(config, CA);
        if (trusted.stream().allMatch(each -> whyNotValid(each) != null)) {
            throw unusable(config, CA, "has no valid certificate: " + whyNotValid(trusted.get(0)));
        }
        return new TlsCredentials(List.copyOf(chain), key, new PeerVerifier(trusted));
    }

    TlsCredentials trustingItself() {
        return new TlsCredentials(chain, key, new PeerVerifier(List.of(certificate())));
    }

    public X509Certificate certificate() {
        return chain.get(0);
    }

    /**
     * Until when peers with the same CA file admit this process: the first expiry on the way to that CA.
     *
     * @throws TlsException if they do not admit it now
     */
    public Instant admittedUntil() throws TlsException {
        return verifier.validate(chain, "this process's");
    }

    /** Names a certificate in a message. */
    public static String describe(X509Certificate certificate) {
        String subject = certificate.getSubjectX500Principal().toString();
        String issuer = certificate.getIssuerX500Principal().toString();
        return '"'
                + Text.shown(subject)
                + '"'
                + (subject.equals(issuer) ? " (self-signed)" : " (issued by \"" + Text.shown(issuer) + "\")");
    }

    /** Null if it is valid now. */
    static @Nullable String whyNotValid(X509Certificate certificate) {
        Instant now = Instant.now();
        Instant from = certificate.getNotBefore().toInstant();
        Instant until = certificate.getNotAfter().toInstant();
        if (now.isAfter(until)) {
            return describe(certificate) + " expired at " + until + ". Renew it";
        }
        return now.isBefore(from)
                ? describe(certificate) + " is not valid before " + from + ". Check this host's clock"
                : null;
    }

    /** Words a failure that the TLS library reports, as {@code reason} in its own terms. */
    TlsException explain(String reason) {
        if (!reason.contains("alert") || !(reason.contains("certificate") || reason.contains("unknown ca"))) {
            return new TlsException("TLS failed (" + reason + ")");
        }
        String cause = whyNotValid(certificate());
        return new TlsException("the peer rejects this process's certificate (" + reason + "). "
                + (cause != null
                        ? cause
                        : "Check that " + describe(certificate()) + " chains to the peer's BRAID_TLS_CA, and that the"
                                + " clocks agree"));
    }

    static X509Certificate parse(byte[] der) throws CertificateException {
        return (X509Certificate)
                CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(der));
    }

    static byte[] encoded(X509Certificate certificate) {
        try {
            return certificate.getEncoded();
        } catch (CertificateException e) {
            throw new IllegalStateException("it was read from its encoding", e);
        }
    }

    private static List<X509Certificate> readCertificates(Config config, Option<String> option) {
        List<X509Certificate> certificates = new ArrayList<>();
        try {
            for (PemBlock block : PemBlock.find(SettingFiles.read(config, option), PemBlock.CERTIFICATE)) {
                certificates.add(parse(block.decode()));
            }
        } catch (IllegalArgumentException e) {
            throw damaged(config, option, e);
        } catch (CertificateException e) {
            throw unusable(
                    config,
                    option,
                    "has a certificate that Java does not accept (" + Text.shown(String.valueOf(e.getMessage()))
                            + "): issue it again. Every issuer needs a name, such as cert-manager's commonName, and"
                            + " every EC key a named curve");
        }
        if (certificates.isEmpty()) {
            throw unusable(
                    config,
                    option,
                    "has no line -----BEGIN CERTIFICATE-----: name a PEM certificate. `openssl x509 -inform der`"
                            + " converts a binary one");
        }
        return certificates;
    }

    /** Also moves the key's certificate to the front of the chain: of several, the valid one that lasts longest. */
    private static PrivateKey readKey(Config config, List<X509Certificate> chain) {
        PemBlock block;
        byte[] der;
        try {
            block = PemBlock.find(SettingFiles.read(config, KEY), PemBlock.PRIVATE_KEY).stream()
                    .findFirst()
                    .orElseThrow(() -> unusable(config, KEY, "has no PRIVATE KEY block: name a PEM private key"));
            if (block.isEncrypted()) {
                throw unusable(config, KEY, "has a passphrase: remove that with `openssl pkey`");
            }
            if (block.label.startsWith("OPENSSH")) {
                throw unusable(config, KEY, "is in OpenSSH's format: convert it with `ssh-keygen -p -m PKCS8 -f`");
            }
            der = block.decode();
        } catch (IllegalArgumentException e) {
            throw damaged(config, KEY, e);
        }
        List<X509Certificate> candidates = new ArrayList<>(chain);
        candidates.sort(Comparator.comparing((X509Certificate each) -> whyNotValid(each) == null)
                .thenComparing(X509Certificate::getNotAfter)
                .reversed());
        for (X509Certificate candidate : candidates) {
            PrivateKey key = keyOf(candidate.getPublicKey(), der);
            if (key != null) {
                chain.add(0, chain.remove(chain.indexOf(candidate)));
                return key;
            }
        }
        // A key of a kind that Java cannot sign with matches nothing.
        X509Certificate own = chain.stream()
                .filter(each -> each.getBasicConstraints() < 0)
                .findFirst()
                .orElse(chain.get(0));
        checkKeyType(config, own.getPublicKey());
        throw unusable(
                config,
                KEY,
                "does not match the certificate " + describe(own)
                        + " in BRAID_TLS_CERT: name the key that was made with it");
    }

    /** Null unless {@code der} is the private half of this public key. Tools mix up the labels, so any form counts. */
    private static @Nullable PrivateKey keyOf(PublicKey expected, byte[] der) {
        // The older forms are what PKCS#8 wraps, and the public key names the same algorithm and curve.
        byte[] wrapped = Der.sequence(
                Der.integer(BigInteger.ZERO),
                Der.firstElement(expected.getEncoded()),
                Der.value(Der.OCTET_STRING, der));
        PrivateKey key = keyOfPkcs8(expected, der);
        return key != null ? key : keyOfPkcs8(expected, wrapped);
    }

    private static @Nullable PrivateKey keyOfPkcs8(PublicKey expected, byte[] pkcs8) {
        try {
            PrivateKey key =
                    KeyFactory.getInstance(expected.getAlgorithm()).generatePrivate(new PKCS8EncodedKeySpec(pkcs8));
            Signature signature =
                    Signature.getInstance(expected instanceof ECPublicKey ? "SHA256withECDSA" : "SHA256withRSA");
            signature.initSign(key);
            byte[] signed = signature.sign();
            signature.initVerify(expected);
            return signature.verify(signed) ? key : null;
        } catch (GeneralSecurityException | RuntimeException e) {
            return null;
        }
    }

    private static void checkOwnChain(Config config, List<X509Certificate> chain) {
        X509Certificate own = chain.get(0);
        checkKeyType(config, own.getPublicKey());
        String notValid = whyNotValid(own);
        if (notValid != null) {
            throw unusable(config, CERT, "cannot be used: " + notValid);
        }
        if (own.getKeyUsage() != null && !own.getKeyUsage()[0]) {
            throw unusable(
                    config, CERT, "lacks the key usage digitalSignature, which TLS 1.3 needs: issue it with that");
        }
        int sizeBytes = chain.stream().mapToInt(each -> encoded(each).length).sum();
        if (chain.size() > MAX_CHAIN_LENGTH || sizeBytes > MAX_CHAIN_BYTES) {
            throw unusable(
                    config,
                    CERT,
                    "has " + chain.size() + " certificates of " + sizeBytes + " bytes, and the limit is "
                            + MAX_CHAIN_LENGTH + " of " + MAX_CHAIN_BYTES + ": keep only its chain to the CA");
        }
    }

    /** BoringSSL admits no other kind, and peers must work together whichever library each has. */
    private static void checkKeyType(Config config, PublicKey key) {
        int bits = key instanceof RSAPublicKey rsa
                ? rsa.getModulus().bitLength()
                : key instanceof ECPublicKey ec ? ec.getParams().getOrder().bitLength() : 0;
        String curve = key instanceof ECPublicKey ec ? curveOf(ec) : "";
        if (key.getAlgorithm().equals("RSA") ? bits < MIN_RSA_BITS : !CURVES.contains(curve)) {
            throw unusable(
                    config,
                    CERT,
                    "has a key of the kind " + key.getAlgorithm() + (bits == 0 ? "" : " with " + bits + " bits")
                            + (key instanceof ECPublicKey ec ? " on " + ec.getParams() : "")
                            + ": use EC on P-256 or P-384, or RSA with at least " + MIN_RSA_BITS + " bits");
        }
    }

    private static String curveOf(ECPublicKey key) {
        try {
            AlgorithmParameters parameters = AlgorithmParameters.getInstance("EC");
            parameters.init(key.getParams());
            return parameters.getParameterSpec(ECGenParameterSpec.class).getName();
        } catch (GeneralSecurityException e) {
            return "";
        }
    }

    private static UsageException damaged(Config config, Option<String> option, Exception cause) {
        return unusable(
                config, option, "is damaged (" + Text.shown(String.valueOf(cause.getMessage())) + "): copy it again");
    }
}
