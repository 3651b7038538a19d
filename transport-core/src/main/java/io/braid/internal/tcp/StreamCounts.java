package io.braid.internal.tcp;

import io.braid.internal.config.Config;
import io.braid.internal.config.OptionTypes;
import io.braid.internal.config.TcpOptions;
import io.braid.internal.os.SystemRandom;
import io.braid.internal.protocol.count.SharedInterface;
import io.braid.internal.protocol.count.StreamCount;
import io.braid.internal.protocol.count.StreamCountController;
import io.braid.internal.spi.Device;
import io.braid.internal.stats.InterfaceMemory;
import io.braid.internal.tcp.connect.Route;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Chooses what decides each link's number of streams: the user, the spare cores, or trials. Thread-safe. */
final class StreamCounts {
    private final Config config;
    private final int configured;
    private final int workerCount;
    private final Map<Device, StreamCountController> controllers = new HashMap<>();

    StreamCounts(Config config, int workerCount) {
        this.config = config;
        this.configured = config.get(TcpOptions.STREAMS);
        this.workerCount = workerCount;
    }

    /** One for each route. */
    List<StreamCount> forLink(List<Route> routes, long peerId) {
        return choose(routes, peerId, withinHost());
    }

    /** For a link with a server, whose many clients keep its threads busy with one stream each. */
    List<StreamCount> forFixedAddress(List<Route> routes, long peerId) {
        return choose(routes, peerId, 1);
    }

    private synchronized List<StreamCount> choose(List<Route> routes, long peerId, int withinHost) {
        List<StreamCount> counts = new ArrayList<>();
        for (Route route : routes) {
            if (configured != OptionTypes.AUTO) {
                counts.add(StreamCount.share(configured, counts.size(), routes.size()));
            } else if (route.isSameHost()) {
                counts.add(StreamCount.fixed(withinHost));
            } else {
                StreamCountController controller = controllers.get(route.device());
                if (controller == null) {
                    controller = new StreamCountController(new SharedInterface(
                            InterfaceMemory.open(config, route.device(), SharedInterface.MEMORY_BYTES),
                            SystemRandom.nextLong()));
                    controllers.put(route.device(), controller);
                }
                counts.add(controller.join(peerId));
            }
        }
        return counts;
    }

    /**
     * Within a host only threads limit a flow, so no trial is needed. Each further stream keeps a thread busy at both
     * ends, and the primary is the caller's.
     */
    private int withinHost() {
        return workerCount == 0 ? 1 : 1 + Math.max(2, Math.min(4, workerCount / 4));
    }
}
