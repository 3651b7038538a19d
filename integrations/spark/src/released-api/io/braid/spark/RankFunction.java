package io.braid.spark;

import io.braid.collective.Communicator;
import java.io.Serializable;
import java.util.Iterator;

@FunctionalInterface
public interface RankFunction<T, R> extends Serializable {
    R call(Communicator a, Iterator<T> b) throws Exception;
}
