package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.internal.collective.membership.View;
import io.braid.internal.collective.progress.LinkRouter;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Wakeup;
import org.jspecify.annotations.Nullable;

/** A process that a group has invited, until it is in the group's successor. For one thread. */
public final class Newcomer implements AutoCloseable {
    private final Engine engine;
    private final View invitedBy;
    private final GroupConfig config;
    private final FailureDetector detector;
    private boolean admitted;

    public Newcomer(Engine engine, Acceptor acceptor, Invitation invitation, GroupConfig config) {
        this.engine = engine;
        this.invitedBy = invitation.view();
        this.config = config;
        this.detector = new FailureDetector(
                new LinkRouter(engine, acceptor, invitation.id()),
                invitation.id(),
                invitedBy,
                invitation.members(),
                config);
        detector.start();
    }

    /**
     * Its group, which takes the engine over; or null, and then {@code wakeup} is signalled when that may have changed.
     *
     * @throws BraidException if the group goes on without it
     */
    public @Nullable Group poll(Wakeup wakeup) {
        detector.signalOnChange(wakeup);
        FailureDetector.Standing standing = detector.standing();
        if (standing.health().rank >= 0) {
            Group group = Group.admitted(engine, detector, invitedBy, config);
            admitted = true;
            return group;
        }
        if (standing.exclusion() != null) {
            throw new BraidException("the job lost a rank while this process was joining, or went on without it");
        }
        return null;
    }

    /** Withdraws, unless it has its group. */
    @Override
    public void close() {
        if (!admitted) {
            detector.stop(detector.standing().health(), 0);
        }
    }
}
