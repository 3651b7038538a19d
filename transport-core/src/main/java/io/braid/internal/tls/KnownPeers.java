package io.braid.internal.tls;

import java.nio.ByteBuffer;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The certificates that an engine has admitted. A link must replace its streams, if only for new keys, so a handshake
 * goes through with one of these even when it has <i>lapsed</i>: it has expired, or its CA was removed. Such a
 * connection may serve a link that is open, and nothing else. Thread-safe.
 */
final class KnownPeers {
    private static final int MAX_CERTIFICATES = 16_384;

    /** The one that was seen longest ago comes first. */
    private final Set<ByteBuffer> certificates = new LinkedHashSet<>();

    /** The verdict on the peer of one handshake. */
    final class Check {
        private final PeerVerifier verifier;
        private @Nullable TlsException lapse;

        Check(PeerVerifier verifier) {
            this.verifier = verifier;
        }

        /** Throws unless the first certificate is admitted or once was. */
        void verify(byte[][] presented) throws TlsException {
            try {
                verifier.verify(presented);
            } catch (TlsException e) {
                if (presented.length == 0 || !knows(presented[0])) {
                    throw e;
                }
                lapse = e;
            }
            remember(presented[0]);
        }

        @Nullable
        TlsException lapse() {
            return lapse;
        }
    }

    private synchronized boolean knows(byte[] certificate) {
        return certificates.contains(ByteBuffer.wrap(certificate));
    }

    private synchronized void remember(byte[] certificate) {
        ByteBuffer key = ByteBuffer.wrap(certificate);
        if (!certificates.remove(key) && certificates.size() == MAX_CERTIFICATES) {
            certificates.remove(certificates.iterator().next());
        }
        certificates.add(key);
    }
}
