package io.braid.internal.bridge.link;

import io.braid.internal.bridge.path.DataPathFactory;
import java.util.ArrayList;
import java.util.List;

/** The memory that one link has registered. */
final class MemoryRegistrations {
    private record Range(long address, long sizeBytes, long memoryHandle) {}

    private final DataPathFactory backend;
    private final List<Range> ranges = new ArrayList<>(0);

    MemoryRegistrations(DataPathFactory backend) {
        this.backend = backend;
    }

    void add(long address, long sizeBytes) {
        if (sizeBytes > 0) {
            ranges.add(new Range(address, sizeBytes, backend.register(address, sizeBytes)));
        }
    }

    /** The handle of a range that holds all of this memory, or {@link DataPathFactory#UNREGISTERED}. */
    long handleFor(long address, long sizeBytes) {
        for (int i = 0; i < ranges.size(); i++) {
            Range range = ranges.get(i);
            if (address >= range.address() && address + sizeBytes <= range.address() + range.sizeBytes()) {
                return range.memoryHandle();
            }
        }
        return DataPathFactory.UNREGISTERED;
    }

    void remove(long address, long sizeBytes) {
        for (int i = 0; i < ranges.size(); i++) {
            if (ranges.get(i).address() == address && ranges.get(i).sizeBytes() == sizeBytes) {
                ranges.remove(i);
                backend.deregister(address, sizeBytes);
                return;
            }
        }
    }

    void clear() {
        ranges.forEach(range -> backend.deregister(range.address(), range.sizeBytes()));
        ranges.clear();
    }
}
