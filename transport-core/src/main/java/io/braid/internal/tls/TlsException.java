package io.braid.internal.tls;

import java.io.IOException;

/** A handshake or a record has failed, and with it the connection. The message is for the user. */
public final class TlsException extends IOException {
    private static final long serialVersionUID = 1L;

    public TlsException(String message) {
        super(message);
    }
}
