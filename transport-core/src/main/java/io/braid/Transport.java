package io.braid;

import static io.braid.internal.util.Exceptions.notNull;

import io.braid.internal.Engines;
import io.braid.internal.config.Config;
import io.braid.internal.spi.Engine;

/** Owns the listening ports, the threads and the links made through it. Thread-safe; one per process is enough. */
public final class Transport implements AutoCloseable {
    private final Engine engine;

    private Transport(Engine engine) {
        this.engine = engine;
    }

    /** Opens a transport with the settings in the environment. */
    public static Transport open() {
        return open(Settings.fromEnvironment());
    }

    /**
     * Opens a transport.
     *
     * @throws UsageException if a setting is not allowed or names an interface that does not exist
     */
    public static Transport open(Settings settings) {
        return new Transport(
                Engines.open(Config.of(notNull(settings, "the Settings object").toMap())));
    }

    /** Makes a new address that peers can connect to. */
    public Listener listen() {
        return new Listener(engine.listen(0));
    }

    /**
     * Starts a link to a listener and returns its sending end without waiting. Sends may be posted at once; they fail
     * if the link cannot be made.
     *
     * @throws UsageException if the address is not Braid's, or is from a release with another wire version
     */
    public Link connect(Address address) {
        return new Link(engine.connect(0, notNull(address, "the address").toBytes()), true);
    }

    /** Closes every link and listener, as {@link Link#close} does and in the same time. */
    @Override
    public void close() {
        engine.close();
    }
}
