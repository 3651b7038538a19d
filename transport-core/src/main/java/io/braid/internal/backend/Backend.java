package io.braid.internal.backend;

import io.braid.internal.config.Config;
import io.braid.internal.spi.Engine;
import io.braid.internal.spi.NegotiatingEngine;
import java.util.List;

/** A running library, other than Braid's TCP, that moves messages. Thread-safe; its failures are BraidExceptions. */
public interface Backend extends AutoCloseable {
    /**
     * What was really loaded.
     *
     * @param file the library's path, or the folder of a backend that has no native library
     */
    record Description(String file, String version, List<String> transports, List<String> devices) {
        @Override
        public String toString() {
            return version + " (" + file + "), transports " + String.join(",", transports) + ", devices "
                    + String.join(",", devices);
        }
    }

    Description describe();

    /** An engine that offers this backend on each link of {@code tcp}. It owns both from now on. */
    Engine attach(Config config, NegotiatingEngine tcp);

    /** Comes after all of its links were closed. Never throws. */
    @Override
    void close();
}
