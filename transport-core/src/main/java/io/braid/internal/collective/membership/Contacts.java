package io.braid.internal.collective.membership;

import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one member knows of the others. A peer is <em>missing</em> while it has been silent for too long, and has
 * <em>ended</em> once it has said so or its port refuses. A peer that has ended is <em>dead</em> only if it had heard
 * from this member so lately that it cannot have taken it for missing. Any other may have gone on without it.
 */
final class Contacts {
    static final long NEVER_NS = Long.MIN_VALUE / 2;

    /** The last tenth of the silence allows for clocks that run at different rates. */
    private static final double TRUSTED_SHARE = 0.9;

    private static final class Contact {
        long heardNs = NEVER_NS;
        long heardUsNs = NEVER_NS;
        long answeredNs = NEVER_NS;

        @Nullable
        MemberStatus status;
    }

    final BitSet ended = new BitSet();
    final BitSet dead = new BitSet();

    private final long silenceNs;
    private final Map<Integer, Contact> byId = new HashMap<>();

    Contacts(long silenceNs) {
        this.silenceNs = silenceNs;
    }

    /** False for a status that a later one has overtaken. */
    boolean onStatus(int id, MemberStatus status, long nowNs) {
        Contact contact = contact(id);
        if (contact.status != null && status.sentNs() < contact.status.sentNs()) {
            return false;
        }
        contact.status = status;
        onTouch(id, nowNs, status.echoNs());
        return true;
    }

    /** @param heardUsNs a time after which the peer has heard from this member */
    void onTouch(int id, long nowNs, long heardUsNs) {
        Contact contact = contact(id);
        contact.heardNs = nowNs;
        contact.heardUsNs = Math.max(contact.heardUsNs, heardUsNs);
    }

    void onEnded(int id, long nowNs) {
        ended.set(id);
        if (isInTouch(id, nowNs)) {
            dead.set(id);
        }
    }

    /** Whether the peer is sure not to have taken this member for missing. */
    boolean isInTouch(int id, long nowNs) {
        return nowNs - contact(id).heardUsNs < TRUSTED_SHARE * silenceNs;
    }

    /** How many peers have answered a status that was sent after this time. */
    int countAnswers(long sinceNs) {
        return (int) byId.entrySet().stream()
                .filter(peer -> !ended.get(peer.getKey()) && peer.getValue().heardUsNs > sinceNs)
                .count();
    }

    long heardNs(int id) {
        return contact(id).heardNs;
    }

    @Nullable
    MemberStatus status(int id) {
        return contact(id).status;
    }

    long echoNs(int id) {
        MemberStatus status = status(id);
        return status == null ? NEVER_NS : status.sentNs();
    }

    /** True at most once in each interval, so that two members who call do not answer each other without end. */
    boolean takeTurnToAnswer(int id, long intervalNs, long nowNs) {
        Contact contact = contact(id);
        boolean due = nowNs - contact.answeredNs >= intervalNs;
        contact.answeredNs = due ? nowNs : contact.answeredNs;
        return due;
    }

    void retain(BitSet ids) {
        byId.keySet().removeIf(id -> !ids.get(id));
        ended.and(ids);
        dead.and(ids);
    }

    private Contact contact(int id) {
        return byId.computeIfAbsent(id, unknown -> new Contact());
    }
}
