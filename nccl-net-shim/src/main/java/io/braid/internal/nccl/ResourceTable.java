package io.braid.internal.nccl;

import io.braid.UsageException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The ids that NCCL takes for pointers. Looking one up takes no lock and allocates nothing.
 *
 * <pre>
 *  63 62 61          28 27        8 7        0
 * | 0  0 | generation  |   index   |  request |
 * </pre>
 *
 * A generation is never zero and is not used again, so a closed id stays invalid. The request bits are zero, except in
 * the id of a request, which therefore also finds its comm.
 */
final class ResourceTable {
    private static final int REQUEST_BITS = 8;
    private static final int INDEX_BITS = 20;
    private static final int MAX_OPEN = 1 << INDEX_BITS;

    /** The requests that one comm can have open. NCCL keeps at most 32; past this many, a post answers "try again". */
    static final int REQUEST_SLOTS = 1 << REQUEST_BITS;

    /** Written under the class's lock, and assigned again after each addition to publish it. */
    private static volatile @Nullable Resource[] table = new Resource[64];

    private static int lowestFree;
    private static long generation;

    private ResourceTable() {}

    static @Nullable Resource find(long id) {
        @Nullable Resource[] current = table;
        int index = indexOf(id);
        Resource found = index < current.length ? current[index] : null;
        return found != null && (found.id() ^ id) >>> REQUEST_BITS == 0 ? found : null;
    }

    static int slotOf(long requestId) {
        return (int) requestId & (REQUEST_SLOTS - 1);
    }

    /** Gives {@code resource} its id, or releases it and throws if there is none left. */
    static synchronized <R extends Resource> R add(R resource) {
        @Nullable Resource[] current = table;
        while (lowestFree < current.length && current[lowestFree] != null) {
            lowestFree++;
        }
        if (lowestFree == MAX_OPEN) {
            resource.release();
            throw new UsageException(MAX_OPEN + " comms and listeners are open, which is the limit: close some");
        }
        if (lowestFree == current.length) {
            current = Arrays.copyOf(current, 2 * current.length);
        }
        resource.assignId((++generation << INDEX_BITS | lowestFree) << REQUEST_BITS);
        current[lowestFree] = resource;
        table = current;
        return resource;
    }

    /** False if it was removed before. */
    static synchronized boolean remove(Resource resource) {
        if (find(resource.id()) == null) {
            return false;
        }
        int index = indexOf(resource.id());
        table[index] = null;
        lowestFree = Math.min(lowestFree, index);
        return true;
    }

    /** The open context with this id, or else the oldest that is younger. Ids grow with their generation. */
    static synchronized @Nullable PluginContext contextSince(long id) {
        return contexts()
                .filter(context -> context.id() >= id)
                .min(Comparator.comparingLong(Resource::id))
                .orElse(null);
    }

    /** What was opened in a context that is younger than all that are still open. */
    static synchronized List<Resource> abandoned() {
        long youngest = contexts().mapToLong(Resource::id).max().orElse(0);
        return Arrays.stream(table)
                .filter(resource -> resource != null && resource.contextId() > youngest)
                .map(Objects::requireNonNull)
                .toList();
    }

    private static Stream<PluginContext> contexts() {
        return Arrays.stream(table).filter(PluginContext.class::isInstance).map(PluginContext.class::cast);
    }

    private static int indexOf(long id) {
        return (int) (id >>> REQUEST_BITS) & (MAX_OPEN - 1);
    }
}
