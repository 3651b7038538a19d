package io.braid.internal.nccl;

/** Something that NCCL holds by an opaque pointer. */
abstract class Resource {
    private final long contextId;
    private long id;

    /** @param contextId of the context that it is opened in; 0 for a context */
    Resource(long contextId) {
        this.contextId = contextId;
    }

    final long id() {
        return id;
    }

    /** For {@link ResourceTable} alone. */
    final void assignId(long assigned) {
        id = assigned;
    }

    /** Idempotent, and safe from any thread. */
    final void close() {
        if (ResourceTable.remove(this)) {
            release();
        }
    }

    /** The id of the context that it was opened in, or its own if it is one. */
    final long contextId() {
        return contextId == 0 ? id : contextId;
    }

    /** Runs once, after the id has become invalid. Never throws. */
    abstract void release();
}
