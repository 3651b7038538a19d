package io.braid.internal.tls;

import io.braid.internal.util.BoundedMap;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The certificates that an engine has admitted. A link must replace its streams, if only for new keys, so a handshake
 * goes through with one of these even when it has <i>lapsed</i>: it has expired, or its CA was removed. Such a
 * connection may serve a link that is open, and nothing else. Thread-safe.
 */
final class KnownPeers {
    private static final int MAX_CERTIFICATES = 16_384;

    private final Set<ByteBuffer> certificates =
            Collections.synchronizedSet(Collections.newSetFromMap(new BoundedMap<>(MAX_CERTIFICATES)));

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
                if (presented.length == 0 || !certificates.contains(ByteBuffer.wrap(presented[0]))) {
                    throw e;
                }
                lapse = e;
            }
            certificates.add(ByteBuffer.wrap(presented[0]));
        }

        @Nullable
        TlsException lapse() {
            return lapse;
        }
    }
}
