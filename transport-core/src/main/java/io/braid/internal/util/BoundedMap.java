package io.braid.internal.util;

import java.util.LinkedHashMap;
import java.util.Map;

/** A map that forgets its least recently used entry when it is full. Not thread-safe, not even for reading. */
@SuppressWarnings("serial") // Never serialised.
public final class BoundedMap<K, V> extends LinkedHashMap<K, V> {
    private final int maxEntries;

    public BoundedMap(int maxEntries) {
        super(16, 0.75f, true);
        this.maxEntries = maxEntries;
    }

    @Override
    protected boolean removeEldestEntry(Map.Entry<K, V> eldest) {
        return size() > maxEntries;
    }
}
