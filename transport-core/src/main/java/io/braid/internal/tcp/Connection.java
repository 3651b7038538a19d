package io.braid.internal.tcp;

/**
 * A socket whose greetings are done.
 *
 * @param reserved it counts against the budget of {@link Descriptors}
 */
record Connection(Sock sock, Route route, boolean reserved) {
    void close(boolean reset) {
        sock.close(reset);
        if (reserved) {
            Descriptors.release(1);
        }
    }
}
