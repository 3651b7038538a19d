package io.braid.internal.aeron;

import io.braid.BraidException;
import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.spi.Device;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What both ends of an Aeron path share. A message travels as one or more chunks, each an Aeron message that fits one
 * frame, so that Aeron never reassembles. The frame header's reserved value holds the size of the whole message.
 */
abstract class AeronDataPath implements DataPath {
    /** Requests that are submitted and not yet completed. */
    static final int WINDOW = 64;

    /** Chunks in one turn at the driver's lock. */
    static final int MAX_CHUNKS = 64;

    final EmbeddedMediaDriver driver;
    final long[] addresses = new long[WINDOW];
    final long[] sizesBytes = new long[WINDOW];

    /** {@code completed <= copied <= submitted}. */
    long submitted;

    long copied;
    long completed;

    /** How far the copy of request number {@link #copied} has come. */
    long offsetBytes;

    @Nullable
    String fault;

    AeronDataPath(EmbeddedMediaDriver driver) {
        this.driver = driver;
    }

    /** Runs the driver and copies chunks, with the lock held; tells whether this path moved. */
    abstract boolean move();

    /** Gives Aeron's resources back, with the lock held. */
    abstract void release();

    static int slot(long number) {
        return (int) (number % WINDOW);
    }

    @Override
    public boolean submit(long address, long sizeBytes, long memoryHandle) {
        if (submitted - completed == WINDOW) {
            return false;
        }
        addresses[slot(submitted)] = address;
        sizesBytes[slot(submitted++)] = sizeBytes;
        return true;
    }

    @Override
    public final boolean progress() {
        driver.lock.lock();
        try {
            if (driver.isLost()) {
                throw driver.lost();
            }
            return move();
        } finally {
            driver.lock.unlock();
        }
    }

    /** Runs a step that is not per message, and words Aeron's failures as Braid's. */
    final <T> T locked(String action, Supplier<T> step) {
        driver.lock.lock();
        try {
            if (driver.isLost()) {
                throw driver.lost();
            }
            return step.get();
        } catch (BraidException e) {
            throw e;
        } catch (RuntimeException e) {
            throw new BraidException("Aeron cannot " + action + ": " + e.getMessage(), e);
        } finally {
            driver.lock.unlock();
        }
    }

    @Override
    public final @Nullable String fault() {
        return fault;
    }

    @Override
    public final void close() {
        driver.lock.lock();
        try {
            release();
        } catch (RuntimeException e) {
            // A client that has ended refuses the call, and has released everything.
        } finally {
            driver.lock.unlock();
        }
    }

    /** @param local the interface through which a link-local {@code address} is reached */
    static String udpChannel(InetAddress address, Device local, int port) {
        return "aeron:udp?endpoint=" + hostText(address, local) + ":" + port;
    }

    static String hostText(InetAddress address, Device local) {
        String text = address.getHostAddress().replaceFirst("%.*", "");
        if (address instanceof Inet6Address) {
            return "[" + text + (address.isLinkLocalAddress() ? "%" + local.name() : "") + "]";
        }
        return text;
    }
}
