package io.braid.internal.tcp;

import java.util.concurrent.atomic.AtomicLong;

/** The engine's counts that no link keeps. They change per large chunk at most. */
final class EngineCounters {
    final AtomicLong linksOpened = new AtomicLong();

    /** Only of chunks that were large enough to be lent; the links count the others. */
    final AtomicLong copiedBytes = new AtomicLong();

    final AtomicLong zeroCopyBytes = new AtomicLong();
    final AtomicLong splicedBytes = new AtomicLong();
    final AtomicLong zeroCopyFallbacks = new AtomicLong();
    final AtomicLong strangers = new AtomicLong();
}
