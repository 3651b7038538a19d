package io.braid.internal.tcp.io;

import io.braid.internal.tcp.socket.TcpSocket;
import io.braid.internal.wire.IoVector;
import java.io.IOException;

/** Reads and writes that the kernel copies. */
class PlainIo implements StreamIo {
    private final TcpSocket socket;

    PlainIo(TcpSocket socket) {
        this.socket = socket;
    }

    @Override
    public int read(long address, int length, boolean awaited) throws IOException {
        return socket.read(address, length);
    }

    @Override
    public long write(IoVector output) throws IOException {
        return socket.write(output, output.count());
    }

    @Override
    public void writeLast(IoVector output) throws IOException {
        socket.write(output, 1);
    }
}
