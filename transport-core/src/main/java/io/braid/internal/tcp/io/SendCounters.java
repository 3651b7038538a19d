package io.braid.internal.tcp.io;

import java.util.concurrent.atomic.AtomicLong;

/** How the chunks that were large enough for zero copy reached the kernel. The links count the smaller ones. */
final class SendCounters {
    final AtomicLong copiedBytes = new AtomicLong();
    final AtomicLong zeroCopyBytes = new AtomicLong();
    final AtomicLong splicedBytes = new AtomicLong();
    final AtomicLong fallbacks = new AtomicLong();
}
