package io.braid.internal.tcp.io;

import static io.braid.internal.tls.TlsSession.HEADER_BYTES;
import static io.braid.internal.tls.TlsSession.MAX_FLIGHT_BYTES;
import static io.braid.internal.tls.TlsSession.MAX_PLAINTEXT_BYTES;
import static io.braid.internal.tls.TlsSession.MAX_RECORD_BYTES;

import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.tls.TlsException;
import io.braid.internal.tls.TlsSession;
import io.braid.internal.util.Memory;
import io.braid.internal.wire.IoVector;
import java.io.EOFException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A connection's bytes as TLS records, from its handshake to its end. A record is decrypted into memory of this
 * class's own and copied on only when it has proved genuine, since a GPU may be polling the receive's buffer.
 */
public final class TlsIo implements StreamIo {
    /** The peer's first bytes are no TLS record. */
    public static final class NotTlsException extends IOException {
        private static final long serialVersionUID = 1L;

        private final int firstBytes;

        NotTlsException(int firstBytes) {
            super("bytes that are not TLS");
            this.firstBytes = firstBytes;
        }

        /** Four of them, as a little-endian number. */
        public int firstBytes() {
            return firstBytes;
        }
    }

    /** AES-GCM keeps its safety margin for 2^24.5 full records under one key. This is 2^24 of them. */
    private static final long MAX_KEY_BYTES = 1L << 38;

    /** Enough to amortise a system call, and little enough to stay in the cache and let the peer begin. */
    private static final int BATCH_RECORDS = 8;

    private static final int INPUT_BYTES = BATCH_RECORDS * MAX_RECORD_BYTES;
    private static final int OUTPUT_BYTES = BATCH_RECORDS * MAX_RECORD_BYTES;
    private static final int MAX_HANDSHAKE_BYTES = 2 * MAX_FLIGHT_BYTES;

    /** A whole number of cache lines, as the copies are fastest between aligned addresses. */
    private static final int PLAINTEXT_BYTES = (MAX_RECORD_BYTES + 63) & -64;

    private final TcpSocket socket;
    private final TlsSession session;
    private StreamIo reader;

    // One allocation, of which only the pages in use take memory.
    private final long decrypted = Memory.allocate(2L * PLAINTEXT_BYTES + INPUT_BYTES + OUTPUT_BYTES);
    private final long gathered = decrypted + PLAINTEXT_BYTES;
    private final long input = gathered + PLAINTEXT_BYTES;
    private final long output = input + INPUT_BYTES;

    // What is still to be taken from each.
    private int decryptedStart;
    private int decryptedEnd;
    private int inputStart;
    private int inputEnd;
    private int outputStart;
    private int outputEnd;

    private long receivedBytes;
    private long sentBytes;
    private long stepBytes;
    private long reportAtBytes = Long.MAX_VALUE;
    private Runnable onStep = () -> {};
    private @Nullable IOException failure;
    private boolean closed;

    /** Takes the session over. */
    public TlsIo(TcpSocket socket, TlsSession session) {
        this.socket = socket;
        this.session = session;
        this.reader = new PlainIo(socket);
    }

    /** The socket is read through {@code socketReader} from now on. */
    void readThrough(StreamIo socketReader) {
        reader = socketReader;
    }

    /** The stream's owner runs {@code report} each time that the key has encrypted this much more. */
    void reportEvery(long bytes, Runnable report) {
        stepBytes = bytes;
        reportAtBytes = bytes;
        onStep = report;
    }

    /**
     * Takes the steps of the handshake that need no waiting, and tells whether it is done. Its last records are held
     * back to share a packet with the greeting.
     */
    public boolean handshake() throws IOException {
        try {
            takeHandshakeOutput();
            while (!session.isEstablished()) {
                int recordBytes = nextRecordBytes();
                if (recordBytes > 0) {
                    decrypt(recordBytes);
                    takeHandshakeOutput();
                } else if (!continueHandshake()) {
                    return false;
                }
            }
            return true;
        } catch (TlsException e) {
            sendAlert();
            throw e;
        }
    }

    private void takeHandshakeOutput() throws TlsException {
        if (OUTPUT_BYTES - outputEnd < MAX_FLIGHT_BYTES + MAX_RECORD_BYTES) {
            throw new TlsException("the peer does not read the TLS handshake");
        }
        outputEnd += session.takeHandshakeOutput(output + outputEnd);
    }

    /** Returns whether more has come. */
    private boolean continueHandshake() throws IOException {
        if (receivedBytes >= MAX_HANDSHAKE_BYTES) {
            throw new TlsException("the TLS handshake has more than " + MAX_HANDSHAKE_BYTES + " bytes");
        }
        int count = flush() ? receive(MAX_FLIGHT_BYTES, false) : 0;
        if (count < 0) {
            throw new EOFException("closed without an answer");
        }
        return count > 0;
    }

    /** It tells the peer why, so the failure that it reports stays the one that counts. */
    private void sendAlert() {
        try {
            takeHandshakeOutput();
            flush();
        } catch (IOException e) {
            outputStart = outputEnd;
        }
    }

    /** Whether the handshake waits for room in the socket, and not for the peer's records. */
    public boolean hasOutput() {
        return outputStart < outputEnd;
    }

    public boolean hasSent() {
        return sentBytes > 0;
    }

    /** See {@link TlsSession#lapse}. */
    public @Nullable TlsException lapse() {
        return session.lapse();
    }

    public String cipher() {
        return session.cipher();
    }

    /** Sends a greeting, which is at most one record, and tells whether the socket took all of it. */
    public boolean send(long address, int length) throws IOException {
        encrypt(address, length);
        return flush();
    }

    @Override
    public int read(long address, int length, boolean awaited) throws IOException {
        int count = deliver(address, length);
        if (count == 0) {
            count = receive(INPUT_BYTES, awaited);
            return count <= 0 ? count : deliver(address, length);
        }
        return count;
    }

    @Override
    public boolean hasInput() {
        int buffered = inputEnd - inputStart;
        return decryptedStart < decryptedEnd
                || (buffered >= HEADER_BYTES
                        && (buffered >= TlsSession.recordBytes(input + inputStart) || !isRecordHeader()));
    }

    /** Copies out the plaintext of the records that have come. */
    private int deliver(long address, int length) throws IOException {
        int done = 0;
        while (done < length) {
            if (decryptedStart < decryptedEnd) {
                int count = Math.min(length - done, decryptedEnd - decryptedStart);
                Memory.copy(decrypted + decryptedStart, address + done, count);
                decryptedStart += count;
                done += count;
            } else {
                int recordBytes = nextRecordBytes();
                if (recordBytes == 0) {
                    break;
                }
                decrypt(recordBytes);
            }
        }
        return done;
    }

    /** The size of the next record, or 0 until it is whole. */
    private int nextRecordBytes() throws IOException {
        if (failure != null) {
            throw new IOException(failure.getMessage());
        }
        int buffered = inputEnd - inputStart;
        if (buffered < HEADER_BYTES) {
            return 0;
        }
        if (!isRecordHeader()) {
            failure = receivedBytes == buffered
                    ? new NotTlsException(Memory.getInt(input + inputStart))
                    : new TlsException("TLS failed (a damaged record header)");
            throw failure;
        }
        int recordBytes = TlsSession.recordBytes(input + inputStart);
        return buffered < recordBytes ? 0 : recordBytes;
    }

    private boolean isRecordHeader() {
        return TlsSession.startsRecord(Memory.getByte(input + inputStart), Memory.getByte(input + inputStart + 1))
                && TlsSession.recordBytes(input + inputStart) <= MAX_RECORD_BYTES;
    }

    private void decrypt(int recordBytes) throws TlsException {
        decryptedStart = 0;
        decryptedEnd = 0;
        try {
            decryptedEnd = session.decrypt(input + inputStart, recordBytes, decrypted);
        } catch (TlsException e) {
            failure = e;
            throw e;
        }
        inputStart += recordBytes;
    }

    /** Reads from the socket, when less than a record is left. */
    private int receive(int maxBytes, boolean awaited) throws IOException {
        if (inputStart > 0) {
            inputEnd -= inputStart;
            Memory.copy(input + inputStart, input, inputEnd);
            inputStart = 0;
        }
        int count = reader.read(input + inputEnd, Math.min(maxBytes, INPUT_BYTES - inputEnd), awaited);
        if (count > 0) {
            inputEnd += count;
            receivedBytes += count;
        }
        return count;
    }

    /** Whole records are encrypted from where their bytes lie. Shorter pieces are gathered into one record first. */
    @Override
    public long write(IoVector pieces) throws IOException {
        long taken = 0;
        int index = 0;
        int offset = 0;
        int gatheredBytes = 0;
        int records;
        while (index < pieces.count() && (records = (OUTPUT_BYTES - outputEnd) / MAX_RECORD_BYTES) > 0) {
            long address = pieces.address(index) + offset;
            int left = pieces.length(index) - offset;
            boolean last = index == pieces.count() - 1;
            int count;
            if (gatheredBytes == 0 && (last || left >= MAX_PLAINTEXT_BYTES)) {
                count = Math.min(last ? left : left & -MAX_PLAINTEXT_BYTES, records * MAX_PLAINTEXT_BYTES);
                encrypt(address, count);
            } else {
                count = Math.min(left, MAX_PLAINTEXT_BYTES - gatheredBytes);
                Memory.copy(address, gathered + gatheredBytes, count);
                gatheredBytes += count;
                // A record also ends after an odd length, so that the next frame is aligned in both ends' buffers.
                if (last || gatheredBytes == MAX_PLAINTEXT_BYTES || gatheredBytes % Long.BYTES != 0) {
                    encrypt(gathered, gatheredBytes);
                    gatheredBytes = 0;
                }
            }
            taken += count;
            offset = count == left ? 0 : offset + count;
            index += count == left ? 1 : 0;
        }
        return taken;
    }

    private void encrypt(long address, int length) throws IOException {
        if (failure == null && sentBytes > MAX_KEY_BYTES) {
            failure = new TlsException("its key has encrypted as much as is safe");
        }
        if (failure != null) {
            throw new IOException(failure.getMessage());
        }
        try {
            outputEnd += session.encrypt(address, length, output + outputEnd);
        } catch (TlsException e) {
            failure = e;
            throw e;
        }
    }

    @Override
    public boolean flush() throws IOException {
        if (outputStart == outputEnd) {
            return true;
        }
        int count = socket.write(output + outputStart, outputEnd - outputStart);
        outputStart += count;
        sentBytes += count;
        if (sentBytes >= reportAtBytes) {
            reportAtBytes += stepBytes;
            onStep.run();
        }
        if (outputStart < outputEnd) {
            return false;
        }
        outputStart = 0;
        outputEnd = 0;
        return true;
    }

    /** The CLOSE frame is authenticated, so TLS's own close_notify would add nothing. */
    @Override
    public void writeLast(IoVector last) throws IOException {
        // This takes out what was only peeked at. Closing a socket with unread bytes would reset the connection.
        reader.read(input, INPUT_BYTES, false);
        if (flush()) {
            send(last.address(0), last.length(0));
        }
    }

    public void close() {
        if (!closed) {
            closed = true;
            session.close();
            Memory.free(decrypted);
        }
    }
}
