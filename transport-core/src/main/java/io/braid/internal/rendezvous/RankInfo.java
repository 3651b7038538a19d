package io.braid.internal.rendezvous;

import io.braid.UsageException;
import io.braid.collective.RankMismatchException;
import io.braid.internal.collective.group.Member;
import io.braid.internal.config.syntax.Text;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a rank tells all others when a group forms, as one line: {@code braid RANK SIZE HOST ADDRESS SETTINGS}.
 *
 * @param host the same word on ranks that share a host
 * @param address of its links, in Base64
 * @param sharedSettings what must be the same on every rank, in words for an error
 */
record RankInfo(int rank, int size, String host, String address, String sharedSettings) {
    private static final Pattern FORM =
            Pattern.compile("braid ([0-9]{1,5}) ([0-9]{1,5}) ([!-~]{1,100}) ([A-Za-z0-9_-]{2,150}) ([ -~]{1,25000})");

    static RankInfo of(int rank, int size, String host, byte[] address, String sharedSettings) {
        return new RankInfo(
                rank, size, host, Base64.getUrlEncoder().withoutPadding().encodeToString(address), sharedSettings);
    }

    static RankInfo parse(String text) {
        Matcher form = FORM.matcher(text);
        if (!form.matches() || form.group(4).length() % 4 == 1) {
            // Only its start, as the rest may hold a token.
            throw new UsageException(
                    "the exchange returned \"" + Text.shown(text.substring(0, Math.min(20, text.length())))
                            + "\", which no Braid rank gave it: return every rank's text unchanged");
        }
        return new RankInfo(
                Integer.parseInt(form.group(1)),
                Integer.parseInt(form.group(2)),
                form.group(3),
                form.group(4),
                form.group(5));
    }

    /** Everyone's information by rank, checked against this one. */
    List<RankInfo> sortedWith(List<String> texts) {
        List<RankInfo> ranks = new ArrayList<>();
        for (String text : texts) {
            RankInfo info = parse(String.valueOf(text));
            if (info.size != size || !info.sharedSettings.equals(sharedSettings)) {
                throw new RankMismatchException("the ranks disagree: rank " + info.rank + " has " + info.size
                        + " ranks, "
                        + info.sharedSettings + ", and rank " + rank + " has " + size + " ranks, " + sharedSettings
                        + "; give all the same");
            }
            ranks.add(info);
        }
        ranks.sort(Comparator.comparingInt(RankInfo::rank));
        boolean complete = ranks.size() == size && ranks.get(rank).equals(this);
        for (int i = 0; complete && i < size; i++) {
            complete = ranks.get(i).rank == i;
        }
        if (!complete) {
            throw new UsageException("the exchange returned the texts of ranks "
                    + Text.shown(ranks.stream().map(RankInfo::rank).toList().toString())
                    + ": it must return one from each of ranks 0 to "
                    + (size - 1) + ", all from this attempt");
        }
        return ranks;
    }

    Member toMember() {
        return new Member(host, Base64.getUrlDecoder().decode(address));
    }

    String toText() {
        return "braid " + rank + " " + size + " " + host + " " + address + " " + sharedSettings;
    }
}
