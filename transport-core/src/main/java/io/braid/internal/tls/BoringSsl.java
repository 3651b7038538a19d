package io.braid.internal.tls;

import io.braid.internal.util.Memory;
import io.netty.internal.tcnative.Library;
import io.netty.internal.tcnative.SSL;
import io.netty.internal.tcnative.SSLContext;
import io.netty.util.internal.NativeLibraryLoader;
import io.netty.util.internal.PlatformDependent;
import java.nio.charset.StandardCharsets;
import java.security.cert.X509Certificate;

/**
 * Credentials in BoringSSL's memory. It is reached through tcnative's lowest classes, which take addresses and allocate
 * nothing on the heap. The library exports none of its symbols, so it cannot clash with a host's OpenSSL.
 */
final class BoringSsl implements SessionFactory {
    /** One for the process, which holds no key and is never freed. */
    private static long context;

    private final TlsCredentials credentials;
    private final long chain;
    private final long key;

    /** Comes after {@link #load}. */
    BoringSsl(TlsCredentials credentials) throws TlsException {
        this.credentials = credentials;
        StringBuilder certificates = new StringBuilder();
        for (X509Certificate certificate : credentials.chain) {
            certificates.append(PemBlock.format(PemBlock.CERTIFICATE, TlsCredentials.encoded(certificate)));
        }
        key = parse(PemBlock.format(PemBlock.PRIVATE_KEY, credentials.key.getEncoded()), true);
        chain = parse(certificates.toString(), false);
    }

    /** Throws, or ends in a {@link LinkageError}, if the library cannot be used in this process. */
    static synchronized void load() throws Exception {
        if (context != 0) {
            return;
        }
        if (!isLoadedByNetty()) {
            NativeLibraryLoader.load(
                    "netty_tcnative_" + PlatformDependent.normalizedOs() + "_" + PlatformDependent.normalizedArch(),
                    SSLContext.class.getClassLoader());
            Library.initialize();
        }
        if (!SSL.versionString().contains("BoringSSL")) {
            throw new UnsatisfiedLinkError("this tcnative is built on " + SSL.versionString());
        }
        long made = SSLContext.make(SSL.SSL_PROTOCOL_TLSV1_3, SSL.SSL_MODE_COMBINED);
        // With no resumption, each connection shows a certificate that the present files admit.
        SSLContext.setOptions(
                made, SSL.SSL_OP_NO_TLSv1 | SSL.SSL_OP_NO_TLSv1_1 | SSL.SSL_OP_NO_TLSv1_2 | SSL.SSL_OP_NO_TICKET);
        SSLContext.setCertVerifyCallback(made, new BoringSslSession.Verifier());
        SSLContext.setVerify(made, SSL.SSL_CVERIFY_REQUIRED, TlsCredentials.MAX_CHAIN_LENGTH + 1);
        SSLContext.setMaxCertList(made, TlsSession.MAX_FLIGHT_BYTES);
        context = made;
    }

    /** A program that has Netty's own TLS would load a second copy over the first, so that loads it for both. */
    private static boolean isLoadedByNetty() throws ReflectiveOperationException {
        try {
            Class<?> openSsl = Class.forName("io.netty.handler.ssl.OpenSsl", true, SSLContext.class.getClassLoader());
            return (Boolean) openSsl.getMethod("isAvailable").invoke(null);
        } catch (ClassNotFoundException e) {
            return false;
        }
    }

    private static synchronized long context() {
        return context;
    }

    @Override
    public TlsSession open(boolean server, KnownPeers peers) throws TlsException {
        long ssl = SSL.newSSL(context(), server);
        try {
            SSL.setKeyMaterial(ssl, chain, key);
            return new BoringSslSession(ssl, server, credentials, peers.new Check(credentials.verifier));
        } catch (Exception e) {
            SSL.freeSSL(ssl);
            throw refusal(e);
        }
    }

    /** Each session holds its own references to both. */
    @Override
    public void close() {
        SSL.freeX509Chain(chain);
        SSL.freePrivateKey(key);
    }

    private static long parse(String pem, boolean isKey) throws TlsException {
        byte[] bytes = pem.getBytes(StandardCharsets.US_ASCII);
        long text = Memory.copyOf(bytes);
        long bio = 0;
        try {
            bio = SSL.newMemBIO();
            SSL.bioWrite(bio, text, bytes.length);
            return isKey ? SSL.parsePrivateKey(bio, null) : SSL.parseX509Chain(bio);
        } catch (Exception e) {
            throw refusal(e);
        } finally {
            SSL.freeBIO(bio);
            Memory.fill(text, bytes.length, (byte) 0);
            Memory.free(text);
        }
    }

    private static TlsException refusal(Exception cause) {
        return new TlsException("BoringSSL refuses the certificate or its key (" + cause.getMessage() + ")");
    }
}
