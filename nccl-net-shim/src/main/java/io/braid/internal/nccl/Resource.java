package io.braid.internal.nccl;

/** Something that NCCL holds by an opaque pointer. */
abstract class Resource {
    private long id;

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

    /** The id of the context that it was opened in. */
    abstract long contextId();

    /** Runs once, after the id has become invalid. Never throws. */
    abstract void release();
}
