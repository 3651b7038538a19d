package io.braid.internal.tls;

import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedKeyManager;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** Credentials as the JDK's TLS takes them. A key store would do, but costs a key derivation for each handshake. */
final class JdkTls extends X509ExtendedKeyManager implements SessionFactory {
    private static final String ALIAS = "braid";

    /** BoringSSL's order, so that both libraries choose the same. */
    private static final String[] CIPHERS = {
        "TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"
    };

    private final TlsCredentials credentials;

    JdkTls(TlsCredentials credentials) {
        this.credentials = credentials;
    }

    /** A context of its own keeps a session from being resumed, which would skip the check of the certificate. */
    @Override
    public TlsSession open(boolean server, KnownPeers peers) throws TlsException {
        KnownPeers.Check check = peers.new Check(credentials.verifier);
        try {
            SSLContext context = SSLContext.getInstance("TLSv1.3");
            context.init(new KeyManager[] {this}, new TrustManager[] {new Trust(check)}, null);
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

    @Override
    public @Nullable String chooseEngineClientAlias(String[] keyTypes, Principal[] issuers, SSLEngine engine) {
        return Arrays.asList(keyTypes).contains(credentials.key.getAlgorithm()) ? ALIAS : null;
    }

    @Override
    public @Nullable String chooseEngineServerAlias(String keyType, Principal[] issuers, SSLEngine engine) {
        return chooseEngineClientAlias(new String[] {keyType}, issuers, engine);
    }

    @Override
    public X509Certificate[] getCertificateChain(String alias) {
        return credentials.chain.toArray(new X509Certificate[0]);
    }

    @Override
    public PrivateKey getPrivateKey(String alias) {
        return credentials.key;
    }

    // An engine calls none of the rest.

    @Override
    public String[] getClientAliases(String keyType, Principal[] issuers) {
        return new String[] {ALIAS};
    }

    @Override
    public String[] getServerAliases(String keyType, Principal[] issuers) {
        return new String[] {ALIAS};
    }

    @Override
    public String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
        return ALIAS;
    }

    @Override
    public String chooseServerAlias(String keyType, Principal[] issuers, Socket socket) {
        return ALIAS;
    }
}
