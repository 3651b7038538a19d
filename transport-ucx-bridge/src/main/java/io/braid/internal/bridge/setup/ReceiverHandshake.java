package io.braid.internal.bridge.setup;

import io.braid.BraidException;
import io.braid.internal.bridge.link.BridgeContext;
import io.braid.internal.bridge.link.ControlMessage;
import io.braid.internal.bridge.link.ControlMessage.MessageType;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.util.Log;
import java.lang.System.Logger.Level;
import org.jspecify.annotations.Nullable;

/** The listening end's part of a {@link BackendHandshake}. */
final class ReceiverHandshake extends BackendHandshake {
    private final BridgingAcceptor acceptor;
    private final Channel returnLink;

    ReceiverHandshake(
            BridgeContext context, Device device, Channel tcp, Channel returnLink, BridgingAcceptor acceptor) {
        super(context, device, tcp);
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
        ControlMessage message = control.receive();
        if (message == null || (message.type() == MessageType.HELLO && path == null)) {
            return servePath(message);
        }
        if (message.type() == MessageType.USE_PATH && path != null) {
            acceptor.admit(moveToPath(path, false, message.mark(), tcp, returnLink));
        } else if (message.type() == MessageType.NO_PATH && context.mayFallBack()) {
            Log.once(Level.INFO, "links from " + tcp.peer() + " use tcp because its sender found: " + message.reason());
            acceptor.admit(stayOnTcp());
        } else {
            throw cannotBridge("from", "its sender found: " + Log.printable(message.reason()));
        }
        return true;
    }

    /** Opens the path on a HELLO, and then answers its round trip. A failure is the sender's to judge. */
    private boolean servePath(@Nullable ControlMessage hello) {
        try {
            if (hello == null) {
                return path != null && path.progress();
            }
            path = context.backend().openReceiver(device, hello.body());
            control.send(ControlMessage.hello(path.address()));
        } catch (BraidException e) {
            closePath();
            control.send(ControlMessage.withReason(MessageType.NO_PATH, 0, String.valueOf(e.getMessage())));
        }
        return true;
    }

    @Override
    NextStep prepareToWait() {
        control.signalOnProgress(wakeup);
        return path == null ? NextStep.ON_SIGNAL : NextStep.POLL;
    }

    @Override
    void onFailure(BraidException cause) {
        acceptor.admitFailed(tcp, cause);
    }
}
