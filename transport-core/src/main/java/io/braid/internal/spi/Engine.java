package io.braid.internal.spi;

import java.util.List;

/** A running transport: its ports, its threads and its links. Thread-safe. */
public interface Engine extends AutoCloseable {
    /** The interfaces in use, which only an engine for fixed addresses lacks. Other methods take an index into it. */
    List<Device> devices();

    /** Opens a new address that is reached through the given device first. */
    Acceptor listen(int deviceIndex);

    /**
     * Starts a link and returns its sending end without waiting.
     *
     * @param address from {@link Acceptor#address}; bytes after its end are ignored
     * @throws io.braid.UsageException if that is no Braid address of this wire version; nothing is dialled then
     */
    Channel connect(int deviceIndex, byte[] address);

    /** The TCP engine under this one, whose links count in this one's statistics and close with it. */
    default FixedAddressEngine fixedAddresses() {
        return (FixedAddressEngine) this;
    }

    /** Shows the totals and every live link to {@code sink}, on the calling thread and without allocating. */
    void report(StatsSink sink);

    /** For a process that exits: waits until completed sends are delivered or their peers given up, also on closed links. */
    void flush();

    /** Closes every link, in the time that one may take, and frees the ports. The threads end once completed sends are delivered. */
    @Override
    void close();
}
