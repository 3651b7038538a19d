package io.braid.internal.tls;

import io.braid.internal.util.Memory;
import org.jspecify.annotations.Nullable;

/** One connection's keys, working on native memory. For one thread at a time. */
public interface TlsSession {
    int HEADER_BYTES = 5;
    int MAX_PLAINTEXT_BYTES = 16 << 10;
    int MAX_RECORD_BYTES = HEADER_BYTES + MAX_PLAINTEXT_BYTES + 256;

    /** Holds all that one end sends in a handshake. */
    int MAX_FLIGHT_BYTES = TlsCredentials.MAX_CHAIN_BYTES + (8 << 10);

    /** What a dialer gives as the server's name. Nobody checks it: it lets a listener without TLS know a peer. */
    String SERVER_NAME = "braid-tls.invalid";

    /** Whether a record can start with these two bytes: one of the four content types, and the major version. */
    static boolean startsRecord(byte first, byte second) {
        return first >= 20 && first <= 23 && second == 3;
    }

    /** The size of the record with this header. */
    static int recordBytes(long header) {
        return HEADER_BYTES + ((Memory.getByte(header + 3) & 0xff) << 8 | (Memory.getByte(header + 4) & 0xff));
    }

    /**
     * Takes one whole record, and returns how much plaintext it had. After an exception the memory at {@code to} may
     * hold anything, and only {@link #takeHandshakeOutput} and {@link #close} may follow.
     *
     * @param to has room for {@link #MAX_RECORD_BYTES}
     */
    int decrypt(long record, int recordBytes, long to) throws TlsException;

    /**
     * Encrypts all of the plaintext, once established, and returns the size of its records.
     *
     * @param to has room for {@link #MAX_RECORD_BYTES} for each record that is begun
     */
    int encrypt(long from, int length, long to) throws TlsException;

    /**
     * Writes what the handshake has to send, or the alert after a failure, and returns its size.
     *
     * @param to has room for {@link #MAX_FLIGHT_BYTES} and a record
     */
    int takeHandshakeOutput(long to) throws TlsException;

    /** Whether the handshake is done, and the peer's certificate was admitted in it. */
    boolean isEstablished();

    /** Once established: why the peer's certificate, which was admitted earlier, would open no new link; or null. */
    @Nullable
    TlsException lapse();

    /** The cipher suite's standard name, once established. */
    String cipher();

    void close();
}
