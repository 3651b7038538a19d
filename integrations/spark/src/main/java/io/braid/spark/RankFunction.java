package io.braid.spark;

import io.braid.collective.Communicator;
import java.io.Serializable;
import java.util.Iterator;

/**
 * What one rank does with its partition. Spark calls it again, on every rank and with a new group, if any rank fails.
 *
 * @param <T> the type of the partition's elements
 * @param <R> the type of the result, which Spark must be able to serialise
 */
@FunctionalInterface
public interface RankFunction<T, R> extends Serializable {
    /**
     * Runs on an executor.
     *
     * @param world the group of all partitions, which is closed when the task ends
     * @param partition this rank's elements
     * @return this rank's result
     * @throws Exception to fail the stage
     */
    R call(Communicator world, Iterator<T> partition) throws Exception;
}
