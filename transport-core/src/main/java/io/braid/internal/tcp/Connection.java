package io.braid.internal.tcp;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.tcp.socket.TcpSocket;

/**
 * A socket whose greetings are done.
 *
 * @param reserved it counts against the budget of {@link DescriptorBudget}
 */
record Connection(TcpSocket sock, Route route, boolean reserved) {
    void close(boolean reset) {
        sock.close(reset);
        if (reserved) {
            DescriptorBudget.release(1);
        }
    }
}
