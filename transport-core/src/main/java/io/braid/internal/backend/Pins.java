package io.braid.internal.backend;

import java.util.ArrayList;
import java.util.List;

/** The memory that one link has registered. */
final class Pins {
    private record Range(long address, long sizeBytes, long pin) {}

    private final Backend backend;
    private final List<Range> ranges = new ArrayList<>(0);

    Pins(Backend backend) {
        this.backend = backend;
    }

    void add(long address, long sizeBytes) {
        if (sizeBytes > 0) {
            ranges.add(new Range(address, sizeBytes, backend.pin(address, sizeBytes)));
        }
    }

    /** The pin of a range that holds all of this memory, or {@link Backend#UNPINNED}. */
    long around(long address, long sizeBytes) {
        for (int i = 0; i < ranges.size(); i++) {
            Range range = ranges.get(i);
            if (address >= range.address() && address + sizeBytes <= range.address() + range.sizeBytes()) {
                return range.pin();
            }
        }
        return Backend.UNPINNED;
    }

    void remove(long address, long sizeBytes) {
        for (int i = 0; i < ranges.size(); i++) {
            if (ranges.get(i).address() == address && ranges.get(i).sizeBytes() == sizeBytes) {
                ranges.remove(i);
                backend.unpin(address, sizeBytes);
                return;
            }
        }
    }

    void clear() {
        ranges.forEach(range -> backend.unpin(range.address(), range.sizeBytes()));
        ranges.clear();
    }
}
