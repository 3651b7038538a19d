package io.braid.internal.bridge.setup;

import io.braid.BraidException;
import io.braid.internal.bridge.link.BridgeContext;
import io.braid.internal.bridge.link.BridgedChannel;
import io.braid.internal.bridge.link.ControlConnection;
import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.bridge.progress.ProgressTask;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.spi.LinkRole;
import io.braid.internal.util.Wakeup;
import org.jspecify.annotations.Nullable;

/**
 * Moves a link whose offer was accepted to a backend. It runs on the progress thread, as opening a path is slow.
 *
 * <pre>
 * sender                                      receiver
 *         &lt;--- a second TCP link ---------
 *         ---- HELLO, path's address ----&gt;
 *         &lt;--- HELLO, or NO_PATH ---------
 *         &lt;=== a round trip in the path ==&gt;
 *         ---- USE_PATH, or NO_PATH -----&gt;    the decision, which may also come earlier
 * </pre>
 *
 * After NO_PATH, the first TCP link carries the data if the backend was not asked for by name, and fails otherwise.
 */
abstract class BackendHandshake implements ProgressTask {
    final BridgeContext context;
    final Device device;
    final Channel tcp;
    final Wakeup wakeup;
    final ControlConnection control = new ControlConnection();

    @Nullable
    DataPath path;

    private boolean finished;

    BackendHandshake(BridgeContext context, Device device, Channel tcp) {
        this.context = context;
        this.device = device;
        this.tcp = tcp;
        this.wakeup = context.progress().newWakeup();
    }

    /** Takes the next steps, and tells whether it took any; a BraidException fails the link. */
    abstract boolean advance(long nowNs);

    /** Tells the link's user that it has failed. */
    abstract void onFailure(BraidException cause);

    /** Asks what the next step waits for to signal {@link #wakeup}; for when nothing has moved. */
    abstract NextStep prepareToWait();

    @Override
    public final Wakeup wakeup() {
        return wakeup;
    }

    @Override
    public final NextStep step(long nowNs) {
        try {
            boolean moved = advance(nowNs);
            return finished ? NextStep.NEVER : moved ? NextStep.AT_ONCE : prepareToWait();
        } catch (BraidException e) {
            abort(e);
            return NextStep.NEVER;
        }
    }

    @Override
    public final void abort(BraidException cause) {
        if (!finished) {
            discard();
            onFailure(cause);
        }
    }

    /** Ends the handshake, with the first TCP link left open and empty for the caller's data. */
    final Channel stayOnTcp() {
        control.release(tcp);
        discard();
        return tcp;
    }

    /** Ends the handshake, with the path and both TCP links owned by a new channel. */
    final BridgedChannel moveToPath(DataPath ready, boolean sending, long id, Channel incoming, Channel outgoing) {
        finish();
        BridgedChannel channel = new BridgedChannel(context, sending, id, ready, control, incoming, tcp.peer());
        incoming.labelPeer("", LinkRole.BACKEND_CONTROL);
        outgoing.labelPeer("", LinkRole.BACKEND_CONTROL);
        if (!context.links().add(channel)) {
            channel.closeNow();
        }
        context.progress().add(channel);
        return channel;
    }

    final BraidException cannotBridge(String direction, String reason) {
        return new BraidException("BRAID_BACKEND=" + context.backend().kind().label() + " cannot carry the link "
                + direction + " " + tcp.peer() + ": " + reason);
    }

    final void closePath() {
        if (path != null) {
            path.close();
            path = null;
        }
    }

    private void discard() {
        finish();
        closePath();
        context.closer().execute(control::close);
    }

    /** Frees what only the handshake needed. */
    void finish() {
        finished = true;
    }
}
