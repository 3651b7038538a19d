package io.braid.internal.nccl;

/** Something that NCCL holds by an opaque pointer. */
abstract class Resource {
    private long id;

    final long id() {
        return id;
    }

    /** For {@link Resources} alone. */
    final void assignId(long assigned) {
        id = assigned;
    }

    /** Idempotent, and safe from any thread. */
    final void close() {
        if (Resources.remove(this)) {
            release();
        }
    }

    /** Whether it goes when {@code context} does. */
    abstract boolean belongsTo(Context context);

    /** Runs once, after the id has become invalid. Never throws. */
    abstract void release();
}
