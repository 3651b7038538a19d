package io.braid.internal.reduction;

import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.util.Memory;
import io.braid.internal.util.Wakeup;
import java.util.ArrayList;
import java.util.List;

/** A rank's links to one set of servers. It deals pieces out to them in turn, and yields the results in that order. */
final class PieceStream {
    final List<HostPort> servers = new ArrayList<>();

    private final PieceLink[] links;
    private final long resultMemory;
    private long sent;
    private long taken;
    private boolean ending;

    /** @param joined attempts that have succeeded on all ranks */
    PieceStream(List<ServerJoin> joined, int pieceBytes) {
        links = new PieceLink[joined.size()];
        resultMemory = Memory.allocate(links.length * PieceLink.slotsBytes(pieceBytes));
        for (int i = 0; i < links.length; i++) {
            servers.add(joined.get(i).server);
            links[i] = joined.get(i).takeLink();
            links[i].openSlots(resultMemory + i * PieceLink.slotsBytes(pieceBytes), pieceBytes);
        }
    }

    long sent() {
        return sent;
    }

    long taken() {
        return taken;
    }

    boolean canSend() {
        return !ending && sent - taken < (long) PieceHeader.WINDOW * links.length;
    }

    /** Borrows the message until its result is taken. Once the stream is ending, until it is closed. */
    void send(long message, int sizeBytes) {
        linkOf(sent++).send(message, sizeBytes);
    }

    /** Returns how much has happened. A broken link ends the stream. */
    int poll() {
        int events = 0;
        for (PieceLink link : links) {
            events += link.poll();
            if (link.isBroken() && !ending) {
                end();
                events++;
            }
        }
        return events;
    }

    /** The header of the next result, or 0 if it has not come. */
    long result() {
        PieceLink link = linkOf(taken);
        boolean ready = taken < sent && link.arrived() > link.taken() && (ending || link.sendsDone() > link.taken());
        return ready ? link.message(link.taken()) : 0;
    }

    int resultBytes() {
        PieceLink link = linkOf(taken);
        return link.messageBytes(link.taken());
    }

    void take() {
        linkOf(taken++).take();
    }

    boolean isEnding() {
        return ending;
    }

    /**
     * Whether the last result has been taken. Until then the servers may still deliver all that this rank needs, as when
     * another rank has simply finished and left.
     */
    boolean isEnded() {
        return ending && result() == 0 && (taken == sent || linkOf(taken).endReason() != null);
    }

    /** What the first link to end was told, with its server. */
    String endReason() {
        for (int i = 0; i < links.length; i++) {
            if (links[i].endReason() != null) {
                return servers.get(i) + ": " + links[i].endReason();
            }
        }
        return "another rank lost a server";
    }

    void signalOnProgress(Wakeup wakeup) {
        for (PieceLink link : links) {
            link.signalOnProgress(wakeup);
        }
    }

    void close() {
        for (PieceLink link : links) {
            link.close();
        }
        Memory.free(resultMemory);
    }

    /** Each server passes this on to all ranks, so those that see no fault themselves stop too. */
    private void end() {
        ending = true;
        for (PieceLink link : links) {
            link.sendEnd("it has lost a server");
        }
    }

    private PieceLink linkOf(long piece) {
        return links[(int) (piece % links.length)];
    }
}
