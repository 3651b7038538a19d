package io.braid.internal.cli.doctor;

import io.braid.BraidException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What one rank tells the others of itself.
 *
 * @param address its first interface's, which also tells whether two ranks share a node
 * @param facts versions and settings that should be alike on all ranks
 */
record RankReport(String host, String address, Map<String, Fact> facts, List<Finding> problems) {
    static final String MTU = "the MTU";
    static final String SPEED = "the interface's speed";

    /** With the limits below, a report fits the rendezvous' 64 KiB whatever its node has to say. */
    private static final int MAX_BYTES = 36_000;

    private static final int MAX_TEXT_CHARS = 1_000;

    /** @param meaning equal for two spellings of one value, such as 4M and 4MiB */
    record Fact(String text, String meaning) {
        Fact(String text) {
            this(text, text);
        }
    }

    String name(int rank) {
        return "rank " + rank + " (" + host + ", " + address + ")";
    }

    boolean sharesNodeWith(RankReport other) {
        return address.equals(other.address);
    }

    /** The meaning of {@link #MTU}, or of {@link #SPEED} in Mbit/s; 0 if it is unknown. */
    long number(String fact) {
        return Long.parseLong(facts.getOrDefault(fact, new Fact("0")).meaning);
    }

    String encode() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            write(out, host, address);
            for (Finding problem : problems) {
                write(out, "problem", problem.area().name(), problem.level().name(), problem.message(), problem.cure());
            }
            for (Map.Entry<String, Fact> fact : facts.entrySet()) {
                write(out, "fact", fact.getKey(), fact.getValue().text, fact.getValue().meaning);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Base64.getEncoder().encodeToString(bytes.toByteArray());
    }

    static RankReport decode(String text) {
        try (DataInputStream in =
                new DataInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(text)))) {
            RankReport rankReport = new RankReport(in.readUTF(), in.readUTF(), new TreeMap<>(), new ArrayList<>());
            while (in.available() > 0) {
                if (in.readUTF().equals("fact")) {
                    rankReport.facts.put(in.readUTF(), new Fact(in.readUTF(), in.readUTF()));
                } else {
                    rankReport.problems.add(new Finding(
                            Finding.Area.valueOf(in.readUTF()),
                            Finding.Level.valueOf(in.readUTF()),
                            in.readUTF(),
                            in.readUTF()));
                }
            }
            return rankReport;
        } catch (IOException | IllegalArgumentException e) {
            throw new BraidException("a rank's report is unreadable: run the same release's doctor on every node", e);
        }
    }

    private static void write(DataOutputStream out, String... entry) throws IOException {
        if (out.size() < MAX_BYTES) {
            for (String text : entry) {
                out.writeUTF(text.substring(0, Math.min(text.length(), MAX_TEXT_CHARS)));
            }
        }
    }
}
