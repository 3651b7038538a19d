import com.sun.jna.Function;
import io.netty.internal.tcnative.Buffer;
import io.netty.internal.tcnative.CertificateVerifier;
import io.netty.internal.tcnative.Library;
import io.netty.internal.tcnative.SSL;
import io.netty.internal.tcnative.SSLContext;
import io.netty.util.internal.NativeLibraryLoader;
import io.netty.util.internal.PlatformDependent;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import sun.nio.ch.SelChImpl;

/**
 * What one TLS 1.3 connection of tcnative's BoringSSL carries over loopback, with a thread at each end and none of
 * Braid's code. Like Braid there, both threads poll and the flow is not paced: sleeping or BBR would halve the rate.
 * Arguments: the certificate, its key, and the seconds of warm-up and of measuring. It prints GB/s.
 */
final class TlsStream {
    /** As much as the plugin's driver has in flight, so that the caches help both alike. */
    private static final int PAYLOAD_BYTES = 4 << 20;

    private static final int IPPROTO_TCP = 6;
    private static final int TCP_CONGESTION = 13;
    private static final int WRITE_BYTES = 128 << 10;
    private static final int WIRE_BYTES = 2 * WRITE_BYTES;

    private final SocketChannel socket;
    private final long ssl;
    private final long bio;
    private final ByteBuffer payload = ByteBuffer.allocateDirect(PAYLOAD_BYTES);
    private final ByteBuffer wire = ByteBuffer.allocateDirect(WIRE_BYTES);
    private final long payloadAddress = Buffer.address(payload);
    private final long wireAddress = Buffer.address(wire);

    private TlsStream(SocketChannel socket, long context, boolean server) throws IOException {
        this.socket = socket;
        socket.configureBlocking(false);
        ssl = SSL.newSSL(context, server);
        bio = SSL.bioNewByteBuffer(ssl, WRITE_BYTES);
    }

    public static void main(String[] args) throws Exception {
        NativeLibraryLoader.load(
                "netty_tcnative_linux_" + PlatformDependent.normalizedArch(), SSL.class.getClassLoader());
        Library.initialize();
        long context = SSLContext.make(SSL.SSL_PROTOCOL_TLSV1_3, SSL.SSL_MODE_COMBINED);
        SSLContext.setCertVerifyCallback(context, new CertificateVerifier() {
            @Override
            public int verify(long ssl, byte[][] chain, String algorithm) {
                // Both ends are this process.
                return X509_V_OK;
            }
        });
        ServerSocketChannel listener =
                ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        TlsStream sender = new TlsStream(connectUnpaced(listener), context, false);
        TlsStream receiver = new TlsStream(listener.accept(), context, true);
        SSL.setKeyMaterial(receiver.ssl, SSL.parseX509Chain(load(args[0])), SSL.parsePrivateKey(load(args[1]), null));
        Thread sending = new Thread(sender::sendForEver);
        sending.setDaemon(true);
        sending.start();
        receiver.shakeHands();
        receiver.receive(Double.parseDouble(args[2]));
        System.out.println(receiver.receive(Double.parseDouble(args[3])));
    }

    private static SocketChannel connectUnpaced(ServerSocketChannel listener) throws IOException {
        SocketChannel socket = SocketChannel.open();
        Object[] arguments = {((SelChImpl) socket).getFDVal(), IPPROTO_TCP, TCP_CONGESTION, "reno", "reno".length()};
        if (Function.getFunction("c", "setsockopt").invokeInt(arguments) != 0) {
            throw new IOException("the kernel refuses the congestion control reno");
        }
        socket.connect(listener.getLocalAddress());
        return socket;
    }

    /** Returns a BIO with the file's content. */
    private static long load(String file) throws Exception {
        byte[] bytes = Files.readAllBytes(Path.of(file));
        long bio = SSL.newMemBIO();
        SSL.bioWrite(bio, Buffer.address(ByteBuffer.allocateDirect(bytes.length).put(bytes)), bytes.length);
        return bio;
    }

    private void shakeHands() throws IOException {
        while (true) {
            int result = SSL.doHandshake(ssl);
            if (result != 1) {
                checkWantsInput(result);
            }
            if (SSL.bioLengthNonApplication(bio) > 0 && SSL.bioLengthByteBuffer(bio) == 0) {
                SSL.bioSetByteBuffer(bio, wireAddress, WIRE_BYTES, true);
                write(SSL.bioFlushByteBuffer(bio));
            }
            if (result == 1) {
                return;
            }
            read();
        }
    }

    private void sendForEver() {
        try {
            shakeHands();
            for (int offset = 0; ; offset = (offset + WRITE_BYTES) % PAYLOAD_BYTES) {
                SSL.bioSetByteBuffer(bio, wireAddress, WIRE_BYTES, true);
                if (SSL.writeToSSL(ssl, payloadAddress + offset, WRITE_BYTES) != WRITE_BYTES) {
                    throw new IOException(SSL.getLastError());
                }
                write(WIRE_BYTES - SSL.bioLengthByteBuffer(bio));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns GB/s. */
    private double receive(double seconds) throws IOException {
        long startNs = System.nanoTime();
        long total = 0;
        while (System.nanoTime() - startNs < seconds * 1e9) {
            int offset = (int) (total % PAYLOAD_BYTES);
            int count = SSL.readFromSSL(ssl, payloadAddress + offset, PAYLOAD_BYTES - offset);
            if (count > 0) {
                total += count;
            } else {
                checkWantsInput(count);
                read();
            }
        }
        return total / (double) (System.nanoTime() - startNs);
    }

    private void checkWantsInput(int result) throws IOException {
        if (SSL.getError(ssl, result) != SSL.SSL_ERROR_WANT_READ) {
            throw new IOException(SSL.getLastError());
        }
    }

    private void read() throws IOException {
        wire.clear();
        while (wire.position() == 0) {
            if (socket.read(wire) < 0) {
                throw new EOFException();
            }
        }
        SSL.bioSetByteBuffer(bio, wireAddress, wire.position(), false);
    }

    private void write(int sizeBytes) throws IOException {
        wire.limit(sizeBytes).position(0);
        while (wire.hasRemaining()) {
            socket.write(wire);
        }
    }
}
