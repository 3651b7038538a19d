package io.braid.internal.util;

import java.util.function.Supplier;

/** Reusable slots addressed by an ever-growing number. It allocates only to grow; its users bound the span. */
public final class SlotRing<T> {
    private final Supplier<T> factory;

    /** Volatile, so that a caller can read a finished slot without the link's lock. */
    private volatile Object[] slots = new Object[0];

    public SlotRing(Supplier<T> factory) {
        this.factory = factory;
    }

    @SuppressWarnings("unchecked")
    public T at(long number) {
        Object[] current = slots;
        return (T) current[(int) number & (current.length - 1)];
    }

    /** The slot of {@code number}, made distinct from those of all numbers from {@code oldest} up to it. */
    public T claim(long oldest, long number) {
        while (number - oldest >= slots.length) {
            Object[] grown = new Object[Math.max(4, slots.length * 2)];
            for (long n = oldest; n < oldest + grown.length; n++) {
                grown[(int) n & (grown.length - 1)] = n - oldest < slots.length ? at(n) : factory.get();
            }
            slots = grown;
        }
        return at(number);
    }

    public int capacity() {
        return slots.length;
    }
}
