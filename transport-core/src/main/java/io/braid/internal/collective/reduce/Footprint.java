package io.braid.internal.collective.reduce;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The memory that a view of many pieces covers, sorted so that overlaps are found in one pass. Immutable. */
final class Footprint {
    /** The pieces that are not empty, by offset. Native memory has the key null. */
    private final IdentityHashMap<@Nullable Object, List<TensorView.Piece>> byArray;

    private final boolean overlapsItself;

    Footprint(TensorView.Piece[] pieces) {
        byArray = new IdentityHashMap<>(pieces.length);
        for (TensorView.Piece piece : pieces) {
            if (piece.sizeBytes() > 0) {
                byArray.computeIfAbsent(piece.array(), array -> new ArrayList<>(1))
                        .add(piece);
            }
        }
        boolean found = false;
        for (List<TensorView.Piece> sorted : byArray.values()) {
            sorted.sort(Comparator.comparingLong(TensorView.Piece::offset));
            for (int i = 1; i < sorted.size(); i++) {
                found |= sorted.get(i - 1).overlaps(sorted.get(i));
            }
        }
        overlapsItself = found;
    }

    /** Whether any byte lies in two pieces. */
    boolean overlapsItself() {
        return overlapsItself;
    }

    boolean overlaps(Footprint other) {
        for (Map.Entry<@Nullable Object, List<TensorView.Piece>> ours : byArray.entrySet()) {
            List<TensorView.Piece> theirs = other.byArray.get(ours.getKey());
            if (theirs != null && overlap(ours.getValue(), theirs)) {
                return true;
            }
        }
        return false;
    }

    private static boolean overlap(List<TensorView.Piece> ours, List<TensorView.Piece> theirs) {
        for (int i = 0, j = 0; i < ours.size() && j < theirs.size(); ) {
            if (ours.get(i).overlaps(theirs.get(j))) {
                return true;
            }
            // The earlier piece ends before the other begins, and so before all that follow the other.
            if (ours.get(i).offset() < theirs.get(j).offset()) {
                i++;
            } else {
                j++;
            }
        }
        return false;
    }
}
