package io.braid.internal.protocol;

import io.braid.internal.codec.BlockCodec;
import io.braid.internal.wire.FrameHeader;
import io.braid.internal.wire.IoVector;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** The host of one end of a simulated link. With {@code awkward}, it splits, shortens, reorders and dawdles. */
final class SimulatedEnd<S extends Stream> implements LinkIo {
    private static final int SEND_BUFFER_BYTES = 4 << 20;

    /** One end of a connection. */
    final class Socket {
        final S stream;
        final SimulatedByteStream in;
        final SimulatedByteStream out;
        boolean outputDue = true;
        boolean zeroCopy;
        boolean aborted;
        boolean ended;

        /** When it learns that the connection is gone, once it has read what came before. */
        long brokenNs = Long.MAX_VALUE;

        Socket(S stream, SimulatedByteStream in, SimulatedByteStream out) {
            this.stream = stream;
            this.in = in;
            this.out = out;
        }
    }

    final List<Socket> sockets = new ArrayList<>();
    final List<Dial> dials = new ArrayList<>();
    final List<Integer> impairedPaths = new ArrayList<>();
    LinkEnd<S> end;
    boolean frozen;
    double spareTime = 1;

    /** What the protocol is told that coding took. */
    double codingNsPerByte = 0.5;

    private final Random random;
    private final boolean awkward;

    SimulatedEnd(Random random, boolean awkward) {
        this.random = random;
        this.awkward = awkward;
    }

    Socket attach(S stream, SimulatedByteStream in, SimulatedByteStream out) {
        Socket socket = new Socket(stream, in, out);
        stream.attach(socket);
        sockets.add(socket);
        return socket;
    }

    void step(long nowNs) {
        if (frozen) {
            return;
        }
        int first = sockets.isEmpty() ? 0 : random.nextInt(sockets.size());
        List<Socket> current = List.copyOf(sockets);
        for (int i = 0; i < current.size(); i++) {
            Socket socket = current.get((first + i) % current.size());
            if (awkward && random.nextInt(4) == 0) {
                continue;
            }
            // A real owner may be inside a read when its stream is doomed, and delivers those bytes all the same.
            read(socket, nowNs);
            if (socket.aborted) {
                finish(socket, nowNs);
            }
        }
        if (nowNs - end.dueNs() >= 0) {
            end.onTime(nowNs);
        }
        for (Socket socket : sockets) {
            write(socket, nowNs);
        }
    }

    private void read(Socket socket, long nowNs) {
        int count;
        do {
            count = socket.in.read(socket.stream.readAddress(), shortened(socket.stream.readLength()), nowNs);
            if (count > 0) {
                socket.stream.checkRead(count);
                end.onRead(socket.stream, count, nowNs);
            }
            while (socket.stream.isDecodingDue()) {
                code(socket.stream, nowNs);
            }
        } while (count > 0 && !socket.aborted);
        if (nowNs >= socket.brokenNs && socket.in.isDrained()) {
            end.onStreamError(socket.stream, "reset");
        }
    }

    private void write(Socket socket, long nowNs) {
        IoVector output = socket.stream.output();
        while (!socket.aborted && socket.out.unread() < SEND_BUFFER_BYTES && !(awkward && random.nextInt(8) == 0)) {
            if (!output.isEmpty()) {
                int count = shortened(output.length(0));
                if (socket.zeroCopy && output.countBeforeZeroCopy() == 0) {
                    socket.out.writeByReference(output.address(0), count);
                } else {
                    socket.out.write(output.address(0), count);
                }
                output.consume(count);
            } else if (socket.stream.isCodingDue()) {
                code(socket.stream, nowNs);
            } else if (socket.outputDue) {
                socket.outputDue = false;
                end.fill(socket.stream, awkward && random.nextInt(4) == 0 ? 0 : spareTime);
                output.addChecksums();
            } else {
                return;
            }
        }
    }

    private void code(S stream, long nowNs) {
        end.onCoded(stream, stream.code(BlockCodec.current()), (long) (stream.blockBytes * codingNsPerByte), nowNs);
    }

    private void finish(Socket socket, long nowNs) {
        if (end.fillCloseFrame(socket.stream)) {
            socket.out.write(socket.stream.output().address(0), FrameHeader.HEADER_BYTES);
        }
        socket.ended = true;
        sockets.remove(socket);
        end.onStreamClosed(socket.stream, nowNs);
    }

    private int shortened(int length) {
        if (!awkward || random.nextBoolean()) {
            return length;
        }
        return 1 + random.nextInt(random.nextBoolean() ? length : Math.min(length, 40));
    }

    @Override
    public void outputReady(Stream stream) {
        if (stream.attachment() instanceof SimulatedEnd<?>.Socket socket) {
            socket.outputDue = true;
        }
    }

    @Override
    public void abort(Stream stream) {
        ((SimulatedEnd<?>.Socket) stream.attachment()).aborted = true;
    }

    @Override
    public void dial(Dial dial) {
        dials.add(dial);
    }

    @Override
    public void pathImpaired(int path) {
        impairedPaths.add(path);
    }

    @Override
    public void timerMoved() {}

    @Override
    public void progressed() {}
}
