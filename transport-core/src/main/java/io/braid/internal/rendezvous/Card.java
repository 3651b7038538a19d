package io.braid.internal.rendezvous;

import io.braid.UsageException;
import io.braid.internal.config.syntax.Text;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a rank tells all others when a group forms, as one line: {@code braid RANK SIZE HOST ADDRESS TERMS}.
 *
 * @param host the same word on ranks that share a host
 * @param address of its links, in Base64
 * @param terms what must be the same on every rank, in words for an error
 */
record Card(int rank, int size, String host, String address, String terms) {
    private static final Pattern FORM =
            Pattern.compile("braid ([0-9]{1,5}) ([0-9]{1,5}) ([!-~]{1,100}) ([A-Za-z0-9_-]{2,150}) ([ -~]{1,300})");

    static Card of(int rank, int size, String host, byte[] address, String terms) {
        return new Card(
                rank, size, host, Base64.getUrlEncoder().withoutPadding().encodeToString(address), terms);
    }

    static Card parse(String text) {
        Matcher form = FORM.matcher(text);
        if (!form.matches() || form.group(4).length() % 4 == 1) {
            // Only its start, as the rest may hold a token.
            throw new UsageException(
                    "the exchange returned \"" + Text.shown(text.substring(0, Math.min(20, text.length())))
                            + "\", which no Braid rank gave it: return every rank's text unchanged");
        }
        return new Card(
                Integer.parseInt(form.group(1)),
                Integer.parseInt(form.group(2)),
                form.group(3),
                form.group(4),
                form.group(5));
    }

    /** Everyone's cards by rank, checked against this one. */
    List<Card> sortedWith(List<String> texts) {
        List<Card> cards = new ArrayList<>();
        for (String text : texts) {
            Card card = parse(String.valueOf(text));
            if (card.size != size || !card.terms.equals(terms)) {
                throw new UsageException(
                        "the ranks disagree: rank " + card.rank + " has " + card.size + " ranks, " + card.terms
                                + ", and rank " + rank + " has " + size + " ranks, " + terms + "; give all the same");
            }
            cards.add(card);
        }
        cards.sort(Comparator.comparingInt(Card::rank));
        boolean complete = cards.size() == size && cards.get(rank).equals(this);
        for (int i = 0; complete && i < size; i++) {
            complete = cards.get(i).rank == i;
        }
        if (!complete) {
            throw new UsageException("the exchange returned the texts of ranks "
                    + Text.shown(cards.stream().map(Card::rank).toList().toString())
                    + ": it must return one from each of ranks 0 to "
                    + (size - 1) + ", all from this attempt");
        }
        return cards;
    }

    byte[] addressBytes() {
        return Base64.getUrlDecoder().decode(address);
    }

    String toText() {
        return "braid " + rank + " " + size + " " + host + " " + address + " " + terms;
    }
}
