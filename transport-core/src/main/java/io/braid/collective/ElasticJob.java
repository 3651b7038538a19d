package io.braid.collective;

import static io.braid.internal.util.Exceptions.notNull;

import java.time.Duration;
import java.util.Arrays;

/**
 * Work that goes on while ranks are lost and replaced. Implement it, and give it to {@link #run}, which has the loop:
 * shrink after a loss, take newcomers in, and give every rank the same state whenever the group has changed.
 *
 * @param <E> what the job's own methods may throw, such as {@link java.io.IOException}
 */
public interface ElasticJob<E extends Exception> {
    /** How far this rank's state has come, such as the number of steps. The rank with the most gives its state to all. */
    long progress();

    /** This rank's whole state, its progress included. */
    byte[] save() throws E;

    /** Replaces this rank's state by what {@link #save} returned on another. */
    void restore(byte[] state) throws E;

    /**
     * Takes one step or several, together with the other ranks. A step changes the state only after its last collective,
     * so that a {@link RankLostException} leaves a whole state behind. Newcomers are taken in between these calls.
     *
     * @return whether there is more to do, which is the same on all ranks. After a loss it may be called once more
     */
    boolean advance(Communicator world) throws E;

    /** Called once all ranks of a group have the same state, for example to share the data out again. */
    default void onGroup(Communicator world) throws E {}

    /**
     * Runs the job to its end on this rank, and closes {@code world} and every communicator that follows it. It takes
     * newcomers in if the job has what {@link Communicator#grow} needs.
     *
     * @throws io.braid.BraidException if the others go on without this rank, or for any failure but a lost rank
     */
    static <E extends Exception> void run(Communicator world, ElasticJob<E> job) throws E {
        Communicator current = notNull(world, "the communicator");
        try {
            notNull(job, "the job");
            boolean grows = current.canGrow();
            while (true) {
                Communicator next;
                try {
                    agreeOnState(current, job);
                    job.onGroup(current);
                    do {
                        if (!job.advance(current)) {
                            // No rank leaves while another may still need its state.
                            current.barrier();
                            return;
                        }
                        next = grows ? current.grow(Duration.ZERO).orElse(null) : null;
                    } while (next == null);
                } catch (RankLostException lost) {
                    // A sub-group may have noticed first.
                    current.failAfter(lost);
                    next = current.shrink();
                }
                current.close();
                current = next;
            }
        } finally {
            current.close();
        }
    }

    /** The step that failed may have completed on some ranks, and a newcomer has an old state or none. */
    private static <E extends Exception> void agreeOnState(Communicator world, ElasticJob<E> job) throws E {
        long[] progress = world.allGather(job.progress());
        long most = Arrays.stream(progress).max().orElseThrow();
        int leader = 0;
        while (progress[leader] != most) {
            leader++;
        }
        byte[] state = world.broadcastBytes(world.rank() == leader ? job.save() : null, leader);
        if (world.rank() != leader) {
            job.restore(state);
        }
    }
}
