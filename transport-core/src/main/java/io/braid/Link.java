package io.braid;

import static io.braid.internal.util.AdaptiveIdleStrategy.USUAL_POLL_NS;
import static io.braid.internal.util.AdaptiveIdleStrategy.USUAL_SPIN_NS;
import static io.braid.internal.util.Exceptions.notNull;

import io.braid.internal.spi.Channel;
import io.braid.internal.util.AdaptiveIdleStrategy;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Memory;
import io.braid.internal.util.ShutdownHook;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import org.agrona.concurrent.IdleStrategy;
import org.jspecify.annotations.Nullable;

/**
 * One end of a one-way, ordered channel of messages. The end from {@link Transport#connect} sends, and the end from a
 * {@link Listener} receives. The n-th send fills the n-th receive, and requests complete in the order of posting.
 *
 * <p>A request borrows its memory until it completes or fails, or until {@link #close} returns. A send of any size may
 * wait for its receive. At most 65,536 requests may be unfinished, and a message has at most 1 TiB. Thread-safe.
 */
public final class Link implements AutoCloseable {
    private final Channel channel;
    private final boolean sending;
    private final ArrayDeque<Request> open = new ArrayDeque<>();

    Link(Channel channel, boolean sending) {
        this.channel = channel;
        this.sending = sending;
        channel.keepReachable(this);
    }

    /**
     * Whether the peer has admitted this link yet. Does not block.
     *
     * @throws BraidException if it never will
     */
    public boolean isConnected() {
        return channel.isConnected();
    }

    /** Sends the bytes between the position and the limit of a direct buffer. Neither is moved. */
    public Request send(ByteBuffer payload) {
        return post(true, addressOf(payload), payload.remaining(), payload);
    }

    /** Sends native memory. Braid cannot check the address: the caller keeps it valid while it is borrowed. */
    public Request send(long address, long sizeBytes) {
        return post(true, address, sizeBytes, null);
    }

    /**
     * Receives the next message between the position and the limit of a direct buffer. Neither is moved; the request
     * reports the message's size. A message that does not fit fails the link with a {@link UsageException}.
     */
    public Request receive(ByteBuffer space) {
        if (notNull(space, "the buffer").isReadOnly()) {
            throw new UsageException("cannot receive into a read-only buffer: pass a writable one");
        }
        return post(false, addressOf(space), space.remaining(), space);
    }

    /** Receives into native memory. Braid cannot check the address: the caller keeps it valid while it is borrowed. */
    public Request receive(long address, long capacityBytes) {
        return post(false, address, capacityBytes, null);
    }

    /**
     * Fails the unfinished requests and hands their memory back. Returns within 1 s. Completed sends are still
     * delivered afterwards, and a normal exit waits for that until the peer is given up. Closing again does nothing.
     */
    @Override
    public void close() {
        channel.close();
        ShutdownHook.repeatIfExiting();
    }

    /** Names the peer. */
    @Override
    public String toString() {
        return (sending ? "link to " : "link from ") + channel.peer();
    }

    private static long addressOf(ByteBuffer buffer) {
        if (!notNull(buffer, "the buffer").isDirect()) {
            throw new UsageException("the buffer is on the Java heap: use ByteBuffer.allocateDirect");
        }
        return Memory.addressOf(buffer) + buffer.position();
    }

    private synchronized Request post(boolean send, long address, long sizeBytes, @Nullable ByteBuffer owner) {
        if (send != sending) {
            throw new UsageException("cannot " + (send ? "send" : "receive") + " on the " + this
                    + ": links are one-way, so make a second one for the other direction");
        }
        if (sizeBytes < 0 || sizeBytes > Channel.MAX_MESSAGE_BYTES || (address == 0 && sizeBytes > 0)) {
            throw new UsageException(sizeBytes + " bytes at address 0x" + Long.toHexString(address)
                    + " is not a message: give real memory of 0 to " + Channel.MAX_MESSAGE_BYTES + " bytes");
        }
        // Finished requests let go of their buffers here, if nobody polls them.
        if (!open.isEmpty()) {
            collect(open.getLast(), open.size() == Channel.MAX_OPEN_REQUESTS);
        }
        channel.post(address, sizeBytes);
        Request request = new Request(this, owner);
        open.add(request);
        return request;
    }

    /** Gives finished requests their results, oldest first, and stops after {@code wanted}. */
    void collect(Request wanted) {
        collect(wanted, true);
    }

    private synchronized void collect(Request wanted, boolean progress) {
        try {
            while (!wanted.isFinished()) {
                long sizeBytes = progress ? channel.poll() : channel.takeFinished();
                if (sizeBytes == Channel.PENDING) {
                    break;
                }
                open.remove().complete(sizeBytes);
            }
        } catch (BraidException e) {
            while (!open.isEmpty()) {
                open.remove().fail(e);
            }
        }
    }

    void await(Request request, Duration timeout) {
        Deadline deadline = Deadline.after(timeout);
        IdleStrategy idle = new AdaptiveIdleStrategy(USUAL_SPIN_NS, USUAL_POLL_NS, () -> sleep(request, deadline));
        for (collect(request); !request.isFinished(); collect(request)) {
            if (deadline.passed()) {
                Threads.checkNotInterrupted();
                throw new WaitTimeoutException("a " + (sending ? "send" : "receive") + " on the " + this
                        + " did not complete within " + deadline + ": check that the peer has posted its "
                        + (sending ? "receive" : "send") + "; the request stays open");
            }
            idle.idle();
        }
    }

    private void sleep(Request request, Deadline deadline) {
        Threads.checkNotInterrupted();
        try (Wakeup wakeup = new Wakeup()) {
            // Under the lock, or another thread could take this request's result between the check and the call.
            synchronized (this) {
                if (request.isFinished()) {
                    return;
                }
                channel.signalOnProgress(wakeup);
            }
            wakeup.await(deadline);
        }
    }
}
