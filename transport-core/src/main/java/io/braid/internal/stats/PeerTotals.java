package io.braid.internal.stats;

import io.braid.internal.spi.StatsSink.LinkStats;
import io.braid.internal.spi.StatsSink.Waiting;
import io.braid.internal.stats.CounterFileLayout.PeerField;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Counts for each peer and direction. Unlike sums over the live links and streams they never fall, which a monitoring
 * system would take for a restart. Allocates only for a peer that it has not seen.
 */
public final class PeerTotals {
    /** Stands for all peers beyond the limit. */
    public static final String OTHER = "other";

    static final int MAX_PEERS = 128;

    /** Long enough for the last counts to be scraped. */
    static final long KEEP_NS = 300_000_000_000L;

    private static final int MAX_DESCRIPTIONS = 4096;

    private final List<Row> rows = new ArrayList<>();
    private final Map<String, Row> sending = new HashMap<>();
    private final Map<String, Row> receiving = new HashMap<>();
    private final Map<String, String> names = new HashMap<>();

    @SuppressWarnings("EnumOrdinal") // The arrays are indexed by state.
    static final class Row {
        long bytes;
        long redials;
        long retransmits;

        private final String name;
        private final boolean sends;
        private final long[] waitedNs = new long[Waiting.values().length];
        private long seenNs;
        private int statesSeen;

        private Row(String name, boolean sends) {
            this.name = name;
            this.sends = sends;
        }

        /** An interval counts once for each state, however many links were in it. */
        void onLink(Waiting state, long nowNs, long elapsedNs) {
            statesSeen = seenNs == nowNs ? statesSeen : 0;
            seenNs = nowNs;
            if ((statesSeen & (1 << state.ordinal())) == 0) {
                statesSeen |= 1 << state.ordinal();
                waitedNs[state.ordinal()] += elapsedNs;
            }
        }

        /** Until a peer answers, it is known only by its address. That row must not keep the place of a named one. */
        private boolean neverConnected() {
            return bytes == 0 && statesSeen == 1 << Waiting.CONNECTION.ordinal();
        }

        private void write(CounterFile file, int id) {
            file.describe(id, CounterFileLayout.PEER_TYPE, name);
            file.setBytes(id, bytes);
            file.set(id, PeerField.SENDING, sends ? 1 : 0);
            file.set(id, PeerField.REDIALS, redials);
            file.set(id, PeerField.RETRANSMITS, retransmits);
            file.set(id, PeerField.CONNECTION_NS, waitedNs[Waiting.CONNECTION.ordinal()]);
            file.set(id, PeerField.NETWORK_NS, waitedNs[Waiting.NETWORK.ordinal()]);
            file.set(id, PeerField.PEER_NS, waitedNs[Waiting.PEER.ordinal()]);
            file.set(id, PeerField.CALLER_NS, waitedNs[Waiting.CALLER.ordinal()]);
        }
    }

    PeerTotals() {}

    /** A link's peer without the address: "rank 3 at node7" for "rank 3 at node7 (10.0.0.7:4242)". */
    public static String nameOf(String description) {
        int address = description.lastIndexOf(" (");
        return address < 0 ? description : description.substring(0, address);
    }

    Row rowOf(LinkStats link) {
        String name = names.get(link.peer);
        if (name == null) {
            if (names.size() == MAX_DESCRIPTIONS) {
                names.clear();
            }
            name = nameOf(link.peer);
            names.put(link.peer, name);
        }
        Map<String, Row> byName = link.sending ? sending : receiving;
        name = byName.size() < MAX_PEERS || byName.containsKey(name) ? name : OTHER;
        Row row = byName.get(name);
        if (row == null) {
            row = new Row(name, link.sending);
            byName.put(name, row);
            rows.add(row);
        }
        return row;
    }

    void dropDeparted(long nowNs) {
        for (int i = rows.size() - 1; i >= 0; i--) {
            Row row = rows.get(i);
            if (nowNs - row.seenNs > (row.neverConnected() ? 0 : KEEP_NS)) {
                rows.remove(i);
                (row.sends ? sending : receiving).remove(row.name);
            }
        }
    }

    int size() {
        return rows.size();
    }

    /** Fills {@link #size} counters. */
    void write(CounterFile file, int firstId) {
        for (int i = 0; i < rows.size(); i++) {
            rows.get(i).write(file, firstId + i);
        }
    }
}
