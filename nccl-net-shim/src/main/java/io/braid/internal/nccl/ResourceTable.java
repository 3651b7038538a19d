package io.braid.internal.nccl;

import io.braid.UsageException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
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
    static final int REQUEST_BITS = 8;
    private static final int INDEX_BITS = 20;
    private static final int MAX_OPEN = 1 << INDEX_BITS;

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

    static synchronized List<Resource> of(PluginContext context) {
        List<Resource> owned = new ArrayList<>();
        for (Resource resource : table) {
            if (resource != null && resource.belongsTo(context)) {
                owned.add(resource);
            }
        }
        return owned;
    }

    private static int indexOf(long id) {
        return (int) (id >>> REQUEST_BITS) & (MAX_OPEN - 1);
    }
}
