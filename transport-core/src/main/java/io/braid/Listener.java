package io.braid;

import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.util.Deadline;
import io.braid.internal.util.Threads;
import io.braid.internal.util.Wakeup;
import java.time.Duration;
import java.util.Optional;

/** Admits any number of links that show its {@link Address}, until it is closed. One thread at a time may accept. */
public final class Listener implements AutoCloseable {
    private final Acceptor acceptor;

    Listener(Acceptor acceptor) {
        this.acceptor = acceptor;
    }

    /** What a peer passes to {@link Transport#connect}. */
    public Address address() {
        return Address.fromBytes(acceptor.address());
    }

    /** The receiving end of the next link, if one is waiting. Does not block. */
    public Optional<Link> tryAccept() {
        Channel channel = acceptor.accept();
        return channel == null ? Optional.empty() : Optional.of(new Link(channel, false));
    }

    /**
     * Waits for the next link and returns its receiving end.
     *
     * @throws WaitTimeoutException if none comes in time
     */
    public Link accept(Duration timeout) {
        Deadline deadline = Deadline.after(timeout);
        try (Wakeup wakeup = new Wakeup()) {
            while (true) {
                Optional<Link> link = tryAccept();
                if (link.isPresent()) {
                    return link.get();
                }
                Threads.checkNotInterrupted();
                if (deadline.passed()) {
                    throw new WaitTimeoutException("no peer connected within " + deadline
                            + ": check that it got this listener's address and can reach this host");
                }
                acceptor.signalOnProgress(wakeup);
                wakeup.await(deadline);
            }
        }
    }

    /** Stops admitting, and closes the links that nobody accepted. Accepted links live on. */
    @Override
    public void close() {
        acceptor.close();
    }
}
