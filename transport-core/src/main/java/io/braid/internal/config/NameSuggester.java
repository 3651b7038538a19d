package io.braid.internal.config;

import io.braid.internal.config.syntax.Text;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Finds the setting that a misspelt name was meant to be. */
final class NameSuggester {
    private static final String PREFIX = "BRAID_";
    private static final int MAX_NAME_CHARS = 100;
    private static final int MIN_PART_CHARS = 4;

    private NameSuggester() {}

    /** Whether {@code name} looks as if it was meant for Braid. */
    static boolean isBraids(String name) {
        return Text.strip(name).regionMatches(true, 0, PREFIX, 0, PREFIX.length());
    }

    /** Says that {@code name} is no setting, and what to write instead. */
    static String complaint(String name) {
        String meant = nearest(name);
        return Text.shown(name) + " is not a setting of Braid: "
                + (meant == null ? "docs/settings.md lists them" : "did you mean " + meant + "?");
    }

    private static @Nullable String nearest(String name) {
        String typed = essence(name);
        if (typed.length() > MAX_NAME_CHARS) {
            return null;
        }
        int mostTypos = Math.max(1, typed.length() / 4);
        String best = null;
        int bestScore = Integer.MAX_VALUE;
        for (Option<?> option : OptionCatalog.ALL) {
            String known = essence(option.name());
            int distance = distance(typed, known);
            // A word too few or too many, as in BRAID_TIMEOUT and BRAID_NUM_STREAMS, or another last word.
            boolean related = Math.min(typed.length(), known.length()) >= MIN_PART_CHARS
                    && (known.contains(typed) || typed.contains(known) || sameStem(typed, known));
            int score = distance <= mostTypos ? distance : related ? MAX_NAME_CHARS + distance : Integer.MAX_VALUE;
            if (score < bestScore) {
                best = option.name();
                bestScore = score;
            }
        }
        return best;
    }

    private static boolean sameStem(String typed, String known) {
        return typed.regionMatches(0, known, 0, MIN_PART_CHARS);
    }

    private static String essence(String name) {
        String upper =
                Text.strip(name).toUpperCase(Locale.ROOT).replace('-', '_').replace('.', '_');
        return (upper.startsWith(PREFIX) ? upper.substring(PREFIX.length()) : upper).replace("_", "");
    }

    /** The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other. */
    private static int distance(String a, String b) {
        int[][] cost = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) {
            for (int j = 0; j <= b.length(); j++) {
                if (i == 0 || j == 0) {
                    cost[i][j] = i + j;
                    continue;
                }
                int change = cost[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                cost[i][j] = Math.min(change, Math.min(cost[i - 1][j], cost[i][j - 1]) + 1);
                if (i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2) && a.charAt(i - 2) == b.charAt(j - 1)) {
                    cost[i][j] = Math.min(cost[i][j], cost[i - 2][j - 2] + 1);
                }
            }
        }
        return cost[a.length()][b.length()];
    }
}
