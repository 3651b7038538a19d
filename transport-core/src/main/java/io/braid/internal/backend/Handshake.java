package io.braid.internal.backend;

import io.braid.BraidException;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.Wakeup;
import org.jspecify.annotations.Nullable;

/**
 * Moves a link whose offer was accepted to a backend. It runs on the pump, as opening a pipe can take a while.
 *
 * <pre>
 * sender                                      receiver
 *         &lt;--- a second TCP link ---------
 *         ---- HELLO, pipe's address ----&gt;
 *         &lt;--- HELLO, or NO_PIPE ---------
 *         &lt;=== a round trip in the pipe ==&gt;
 *         ---- USE_PIPE, or NO_PIPE -----&gt;    the verdict, which may also come earlier
 * </pre>
 *
 * After NO_PIPE, the first TCP link carries the data if the backend was not asked for by name, and fails otherwise.
 */
abstract class Handshake implements Pump.Task {
    final Bridge bridge;
    final Device device;
    final Channel tcp;
    final Control control = new Control();

    @Nullable
    Pipe pipe;

    private boolean over;

    Handshake(Bridge bridge, Device device, Channel tcp) {
        this.bridge = bridge;
        this.device = device;
        this.tcp = tcp;
    }

    /** Takes the next steps, and tells whether it took any; a BraidException fails the link. */
    abstract boolean advance(long nowNs);

    /** Tells the link's user that it has failed. */
    abstract void failed(BraidException cause);

    @Override
    public final Pump.Need step(long nowNs, boolean checkTcp) {
        boolean moved = false;
        try {
            moved = advance(nowNs);
        } catch (BraidException e) {
            abort(e);
        }
        if (over) {
            return Pump.Need.DONE;
        }
        control.signalOnProgress(Wakeup.unparking(Thread.currentThread()));
        return moved ? Pump.Need.BUSY : Pump.Need.POLL;
    }

    final void abort(BraidException cause) {
        if (!over) {
            discard();
            failed(cause);
        }
    }

    /** Ends the handshake, with the first TCP link left open and empty for the caller's data. */
    final Channel stayOnTcp() {
        control.release(tcp);
        discard();
        return tcp;
    }

    /** Ends the handshake, with the pipe and both TCP links in a new channel's hands. */
    final BridgedChannel moveToPipe(Pipe ready, boolean sending, long id, Channel incoming, Channel outgoing) {
        finish();
        BridgedChannel channel = new BridgedChannel(bridge, sending, id, ready, control, incoming, tcp.peer());
        incoming.labelPeer("", LinkRole.BACKEND_CONTROL);
        outgoing.labelPeer("", LinkRole.BACKEND_CONTROL);
        bridge.adopt(channel);
        return channel;
    }

    final BraidException cannotBridge(String direction, String reason) {
        return new BraidException("BRAID_BACKEND=" + bridge.name() + " cannot carry the link " + direction + " "
                + tcp.peer() + ": " + reason);
    }

    final void closePipe() {
        if (pipe != null) {
            pipe.close();
            pipe = null;
        }
    }

    private void discard() {
        finish();
        closePipe();
        bridge.dispose(control::close);
    }

    /** Frees what only the handshake needed. */
    void finish() {
        over = true;
        bridge.forget(this);
    }
}
