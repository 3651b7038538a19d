package io.braid.internal.collective.group;

import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * What a rank tells the others in a split: {@code COLOR KEY HOST ADDRESS}.
 *
 * @param member with the address that it has in its new group
 */
record SplitChoice(int color, int key, Member member) {
    /** The ranks with the same color as this one, numbered by key and then by rank. */
    static Membership membership(List<String> texts, int rank, GroupConfig config) {
        List<SplitChoice> all = texts.stream().map(SplitChoice::parse).toList();
        List<Integer> ranks = IntStream.range(0, all.size())
                .filter(other -> all.get(other).color == all.get(rank).color)
                .boxed()
                .sorted(Comparator.comparingInt(other -> all.get(other).key))
                .toList();
        List<Member> members =
                ranks.stream().map(other -> all.get(other).member).toList();
        return new Membership(ranks.indexOf(rank), members, ranks, config);
    }

    String toText() {
        return color + " " + key + " " + member.toText();
    }

    private static SplitChoice parse(String text) {
        String[] words = text.split(" ", 3);
        return new SplitChoice(Integer.parseInt(words[0]), Integer.parseInt(words[1]), Member.parse(words[2]));
    }
}
