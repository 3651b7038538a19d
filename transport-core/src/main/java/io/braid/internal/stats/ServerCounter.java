package io.braid.internal.stats;

import io.braid.internal.spi.ServerLoad;
import io.braid.internal.stats.CounterFileLayout.ServerField;
import java.util.function.ToLongFunction;

/** A reduction server's load, as one counter of the file. */
final class ServerCounter {
    private ServerCounter() {}

    static void write(CounterFile file, int id, ServerLoad load) {
        file.describe(id, CounterFileLayout.SERVER_TYPE, "");
        file.set(id, ServerField.GROUPS, load.groups());
        file.set(id, ServerField.MEMORY_BYTES, load.memoryBytes());
        file.set(id, ServerField.MEMORY_LIMIT_BYTES, load.memoryLimitBytes());
        file.set(id, ServerField.INPUT_BYTES, load.inputBytes());
        file.set(id, ServerField.REFUSED_RANKS, load.refusedRanks());
    }

    static ServerLoad read(ToLongFunction<ServerField> counter) {
        return new ServerLoad(
                counter.applyAsLong(ServerField.GROUPS),
                counter.applyAsLong(ServerField.MEMORY_BYTES),
                counter.applyAsLong(ServerField.MEMORY_LIMIT_BYTES),
                counter.applyAsLong(ServerField.INPUT_BYTES),
                counter.applyAsLong(ServerField.REFUSED_RANKS));
    }
}
