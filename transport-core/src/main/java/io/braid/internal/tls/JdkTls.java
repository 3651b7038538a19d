package io.braid.internal.tls;

import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/** Credentials as the JDK's TLS takes them. */
final class JdkTls implements SessionFactory {
    /** BoringSSL's order, so that both libraries choose the same. */
    private static final String[] CIPHERS = {
        "TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"
    };

    private final TlsCredentials credentials;
    private final KeyManager[] keys;

    JdkTls(TlsCredentials credentials) throws TlsException {
        this.credentials = credentials;
        char[] noPassword = {};
        try {
            // Unlike PKCS12, this store takes a chain in any order. Unlike PKIX, this manager reads it only once, and
            // not for each handshake.
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            store.setKeyEntry("braid", credentials.key, noPassword, credentials.chain.toArray(new X509Certificate[0]));
            KeyManagerFactory factory = KeyManagerFactory.getInstance("SunX509");
            factory.init(store, noPassword);
            keys = factory.getKeyManagers();
        } catch (GeneralSecurityException | IOException e) {
            throw new TlsException("this Java refuses the certificate or its key (" + e.getMessage() + ")");
        }
    }

    /** A context of its own keeps a session from being resumed, which would skip the check of the certificate. */
    @Override
    public TlsSession open(boolean server, KnownPeers peers) throws TlsException {
        KnownPeers.Check check = peers.new Check(credentials.verifier);
        try {
            SSLContext context = SSLContext.getInstance("TLSv1.3");
            context.init(keys, new TrustManager[] {new Trust(check)}, null);
            SSLEngine engine = context.createSSLEngine();
            engine.setUseClientMode(!server);
            engine.setNeedClientAuth(true);
            engine.setEnabledProtocols(new String[] {"TLSv1.3"});
            engine.setEnabledCipherSuites(Arrays.stream(CIPHERS)
                    .filter(Arrays.asList(engine.getSupportedCipherSuites())::contains)
                    .toArray(String[]::new));
            SSLParameters parameters = engine.getSSLParameters();
            parameters.setServerNames(List.of(new SNIHostName(TlsSession.SERVER_NAME)));
            engine.setSSLParameters(parameters);
            return new JdkTlsSession(engine, credentials, check);
        } catch (GeneralSecurityException e) {
            throw new TlsException("this Java has no TLS 1.3 (" + e.getMessage() + ")");
        }
    }

    private record Trust(KnownPeers.Check check) implements X509TrustManager {
        @Override
        public void checkClientTrusted(X509Certificate[] chain, String authType) throws CertificateException {
            try {
                check.verify(Arrays.stream(chain).map(TlsCredentials::encoded).toArray(byte[][]::new));
            } catch (TlsException e) {
                throw new CertificateException(e);
            }
        }

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String authType) throws CertificateException {
            checkClientTrusted(chain, authType);
        }

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
