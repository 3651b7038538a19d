package io.braid.internal.collective.progress;

import org.jspecify.annotations.Nullable;

/**
 * Operations in the order of their start. They link to each other, so that moving one from list to list allocates
 * nothing and cannot lose it when memory runs out. One thread at a time.
 */
final class OperationList {
    /** The next list with an operation to advance. Only for {@link OperationQueue}. */
    @Nullable
    OperationList nextActive;

    private @Nullable QueuedOperation first;
    private @Nullable QueuedOperation last;

    @Nullable
    QueuedOperation first() {
        return first;
    }

    void add(QueuedOperation operation) {
        if (last == null) {
            first = operation;
        } else {
            last.next = operation;
        }
        last = operation;
    }

    @Nullable
    QueuedOperation poll() {
        QueuedOperation operation = first;
        if (operation != null) {
            first = operation.next;
            operation.next = null;
            if (first == null) {
                last = null;
            }
        }
        return operation;
    }
}
