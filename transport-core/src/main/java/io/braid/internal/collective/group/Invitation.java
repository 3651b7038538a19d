package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.internal.collective.membership.View;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Rank 0's answer to a newcomer: {@code EPOCH OWN_ID FIRST_NEW_ID}, and then {@code ID HOST ADDRESS} for each process.
 *
 * @param id the newcomer's
 * @param members by id: those of the view, and all newcomers
 */
public record Invitation(int id, View view, SortedMap<Integer, Member> members) {
    public static Invitation parse(List<String> texts) {
        try {
            String[] head = texts.get(0).split(" ", -1);
            SortedMap<Integer, Member> members = new TreeMap<>();
            for (String text : texts.subList(1, texts.size())) {
                String[] words = text.split(" ", 2);
                members.put(Integer.parseInt(words[0]), Member.parse(words[1]));
            }
            BitSet present = new BitSet();
            members.headMap(Integer.parseInt(head[2])).keySet().forEach(present::set);
            return new Invitation(Integer.parseInt(head[1]), new View(Integer.parseInt(head[0]), present), members);
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new BraidException("its invitation is malformed", e);
        }
    }

    public List<String> toTexts() {
        List<String> texts = new ArrayList<>();
        texts.add(view.epoch() + " " + id + " " + view.members().length());
        members.forEach((each, member) -> texts.add(each + " " + member.toText()));
        return texts;
    }
}
