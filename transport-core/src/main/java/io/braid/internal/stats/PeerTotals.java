package io.braid.internal.stats;

import io.braid.internal.spi.StatsSink.LinkStats;
import io.braid.internal.spi.StatsSink.Waiting;
import io.braid.internal.util.BoundedMap;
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

    /** Below this many bytes a second, a link's time goes to latency and tells nothing of its speed. */
    private static final long MIN_THROUGHPUT = 100_000;

    /** The samples cannot tell a smaller share from this one. */
    private static final long MIN_BUSY_SHARE = 10_000_000;

    private final String ownHost;
    private final List<Row> rows = new ArrayList<>();
    private final Map<String, Row> sending = new HashMap<>();
    private final Map<String, Row> receiving = new HashMap<>();
    private final Map<String, String> names = new BoundedMap<>(MAX_DESCRIPTIONS);

    /** The latest rows that were dropped, so that a peer that comes back goes on from its counts. */
    private final Map<String, Row> departed = new BoundedMap<>(MAX_DESCRIPTIONS);

    @SuppressWarnings("EnumOrdinal") // The arrays are indexed by state.
    static final class Row {
        long bytes;
        long redials;
        long retransmits;
        long damagedFrames;

        private final String name;
        private final boolean sends;
        private final long[] waitedNs = new long[Waiting.values().length];

        /**
         * Whether its speed is given. Links within a host would make the whole network look slow, and a sender's time
         * includes the acknowledgements' way back, so one slow link would show as several.
         */
        private final boolean compared;

        private final MovingAverage recentBytes = new MovingAverage();
        private final MovingAverage recentBusy = new MovingAverage();
        private long seenNs;
        private int statesSeen;

        private Row(String name, boolean sends, boolean compared) {
            this.compared = compared;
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

        private void updateAverages(long elapsedNs) {
            recentBytes.update(bytes, elapsedNs);
            recentBusy.update(waitedNs[Waiting.NETWORK.ordinal()], elapsedNs);
        }

        private void putInto(CounterFile file) {
            file.put(name);
            file.put(sends);
            file.put(bytes);
            file.put(redials);
            file.put(retransmits);
            file.put(damagedFrames);
            for (int i = 0; i < CounterSnapshot.WAITS.size(); i++) {
                file.put(waitedNs[CounterSnapshot.WAITS.get(i).ordinal()]);
            }
            boolean measured = compared && recentBytes.isSettled() && recentBytes.perSecond() >= MIN_THROUGHPUT;
            long busyShare = Math.max(MIN_BUSY_SHARE, recentBusy.perSecond());
            file.put(measured ? busyShare : 0);
            file.put(measured ? (long) (recentBytes.perSecond() * 1e9 / busyShare) : 0);
        }
    }

    PeerTotals(String ownHost) {
        this.ownHost = ownHost;
    }

    /** A link's peer without the address: "rank 3 at node7" for "rank 3 at node7 (10.0.0.7:4242)". */
    public static String nameOf(String description) {
        int address = description.lastIndexOf(" (");
        return address < 0 ? description : description.substring(0, address);
    }

    Row rowOf(LinkStats link) {
        String name = names.computeIfAbsent(link.peer, PeerTotals::nameOf);
        Map<String, Row> byName = link.sending ? sending : receiving;
        name = byName.size() < MAX_PEERS || byName.containsKey(name) ? name : OTHER;
        Row row = byName.get(name);
        if (row == null) {
            row = departed.remove(key(name, link.sending));
            if (row == null) {
                boolean local = name.equals(ownHost) || name.endsWith(" at " + ownHost);
                row = new Row(name, link.sending, !link.sending && !local && !name.equals(OTHER));
            }
            byName.put(name, row);
            rows.add(row);
        }
        return row;
    }

    void onSnapshot(long nowNs, long elapsedNs) {
        for (int i = rows.size() - 1; i >= 0; i--) {
            Row row = rows.get(i);
            row.updateAverages(elapsedNs);
            if (nowNs - row.seenNs > (row.neverConnected() ? 0 : KEEP_NS)) {
                rows.remove(i);
                (row.sends ? sending : receiving).remove(row.name);
                departed.put(key(row.name, row.sends), row);
            }
        }
    }

    private static String key(String name, boolean sends) {
        return (sends ? "to " : "from ").concat(name);
    }

    void putInto(CounterFile file) {
        file.put(rows.size());
        for (int i = 0; i < rows.size(); i++) {
            rows.get(i).putInto(file);
        }
    }
}
