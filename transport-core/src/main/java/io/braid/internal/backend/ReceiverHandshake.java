package io.braid.internal.backend;

import io.braid.BraidException;
import io.braid.internal.backend.Control.Message;
import io.braid.internal.backend.Control.Verb;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.util.Log;
import java.lang.System.Logger.Level;
import org.jspecify.annotations.Nullable;

/** The listening end's part of a {@link Handshake}. */
final class ReceiverHandshake extends Handshake {
    private final BridgingAcceptor acceptor;
    private final Channel returnLink;

    ReceiverHandshake(Bridge bridge, Device device, Channel tcp, Channel returnLink, BridgingAcceptor acceptor) {
        super(bridge, device, tcp);
        this.acceptor = acceptor;
        this.returnLink = returnLink;
        control.receiveFrom(tcp);
        control.sendOver(returnLink);
    }

    @Override
    boolean advance(long nowNs) {
        if (acceptor.isClosed()) {
            throw new BraidException("the listener is closed");
        }
        Message message = control.receive();
        if (message == null || (message.verb() == Verb.HELLO && pipe == null)) {
            return servePipe(message);
        }
        if (message.verb() == Verb.USE_PIPE && pipe != null) {
            acceptor.admit(moveToPipe(pipe, false, message.mark(), tcp, returnLink));
        } else if (message.verb() == Verb.NO_PIPE && bridge.mayFallBack()) {
            Log.once(Level.INFO, "links from " + tcp.peer() + " use tcp because its sender found: " + message.text());
            acceptor.admit(stayOnTcp());
        } else {
            throw cannotBridge("from", "its sender found: " + Log.printable(message.text()));
        }
        return true;
    }

    /** Opens the pipe on a HELLO, and then answers its round trip. A failure is the sender's to judge. */
    private boolean servePipe(@Nullable Message hello) {
        try {
            if (hello == null) {
                return pipe != null && pipe.progress();
            }
            pipe = bridge.backend().openReceiver(device, hello.body());
            control.send(Verb.HELLO, 0, 0, pipe.address());
        } catch (BraidException e) {
            closePipe();
            control.send(Verb.NO_PIPE, 0, String.valueOf(e.getMessage()));
        }
        return true;
    }

    @Override
    void failed(BraidException cause) {
        acceptor.admit(new FailedChannel(tcp.peer(), cause));
    }
}
