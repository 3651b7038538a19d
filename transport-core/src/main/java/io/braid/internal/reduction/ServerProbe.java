package io.braid.internal.reduction;

import io.braid.BraidException;
import io.braid.internal.dial.ServerDialer;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Wakeup;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Dials the servers once, as a rank would and with its secret and certificate, but joins no group. */
public final class ServerProbe {
    private ServerProbe() {}

    /** A server and the reason, for each that does not admit this process by the deadline. */
    public static List<String> failures(FixedAddressEngine engine, ReductionSettings settings, Deadline deadline) {
        List<String> secrets = settings.secrets();
        List<ServerDialer> dialers = settings.servers.stream()
                .map(server -> ServerDialer.start(engine, server, secrets))
                .toList();
        List<String> failures = new ArrayList<>();
        for (int i = 0; i < dialers.size(); i++) {
            try (ServerDialer dialer = dialers.get(i)) {
                String failure = await(dialer, deadline);
                if (failure != null) {
                    failures.add(settings.servers.get(i) + " (" + failure + ")");
                }
            } catch (BraidException e) {
                failures.add(settings.servers.get(i) + " (" + ServerJoin.explain(e) + ")");
            }
        }
        return failures;
    }

    private static @Nullable String await(ServerDialer dialer, Deadline deadline) {
        try (Wakeup wakeup = new Wakeup()) {
            while (true) {
                dialer.signalOnProgress(wakeup);
                LinkPair pair = dialer.poll();
                if (pair != null) {
                    new PieceLink(pair).close();
                    return null;
                }
                if (dialer.problem() != null) {
                    return dialer.problem();
                }
                if (deadline.passed()) {
                    return "no answer came in " + deadline;
                }
                wakeup.awaitUninterruptibly(deadline);
            }
        }
    }
}
