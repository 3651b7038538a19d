package io.braid.internal.collective.pipeline;

import io.braid.internal.collective.reduce.TensorView;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Which ranks share a host. The hosts are numbered in the order of their lowest ranks, and each of those ranks is its
 * host's <i>leader</i>. A group that lies on one host has no link to spare, so each of its ranks counts as a host.
 */
public final class Placement {
    /** The ranks, host by host. */
    private final int[] order;

    /** Where each host begins in the order, and where the last ends. */
    private final int[] starts;

    private final int[] hostByRank;
    private final int mostRanksOnAHost;
    private final boolean inRankOrder;

    /** @param hostNames by rank */
    public Placement(List<String> hostNames) {
        int size = hostNames.size();
        Map<String, List<Integer>> byName = new LinkedHashMap<>();
        for (int rank = 0; rank < size; rank++) {
            byName.computeIfAbsent(hostNames.get(rank), name -> new ArrayList<>())
                    .add(rank);
        }
        Collection<List<Integer>> hosts = byName.size() > 1
                ? byName.values()
                : IntStream.range(0, size).mapToObj(List::of).toList();
        order = new int[size];
        starts = new int[hosts.size() + 1];
        hostByRank = new int[size];
        int host = 0;
        int next = 0;
        for (List<Integer> ranks : hosts) {
            for (int rank : ranks) {
                order[next++] = rank;
                hostByRank[rank] = host;
            }
            starts[++host] = next;
        }
        mostRanksOnAHost = hosts.stream().mapToInt(List::size).max().orElseThrow();
        inRankOrder = IntStream.range(0, size).allMatch(place -> order[place] == place);
    }

    public int hostOf(int rank) {
        return hostByRank[rank];
    }

    public boolean isLeader(int rank) {
        return leader(hostOf(rank)) == rank;
    }

    /** By host. */
    public int[] leaders() {
        return IntStream.range(0, hosts()).map(this::leader).toArray();
    }

    public int hosts() {
        return starts.length - 1;
    }

    public int mostRanksOnAHost() {
        return mostRanksOnAHost;
    }

    /** Hosts are counted round the ring. */
    int leader(int host) {
        return order[starts[Math.floorMod(host, hosts())]];
    }

    /** The leader comes first. */
    int[] ranksOn(int host) {
        return Arrays.copyOfRange(order, starts[host], starts[host + 1]);
    }

    /** How many ranks lie between two hosts, going round the ring from the first. Neither host is counted. */
    int ranksBetween(int after, int before) {
        return Math.floorMod(starts[before] - starts[after + 1], order.length);
    }

    /** All ranks in a chain that enters each host once, and begins at the root. */
    int[] chainFrom(int root) {
        return IntStream.concat(IntStream.of(root), others(root, starts[hostOf(root)]))
                .toArray();
    }

    /** All ranks in a chain that enters each host once, and ends at the root. */
    int[] chainTo(int root) {
        return IntStream.concat(others(root, starts[hostOf(root) + 1]), IntStream.of(root))
                .toArray();
    }

    /** A view of the ranks' blocks of a tensor, host by host. */
    TensorView byHost(TensorView data, BlockLayout blocks) {
        return inRankOrder
                ? data
                : TensorView.concat(IntStream.of(order)
                        .mapToObj(rank -> blocks.block(data, rank))
                        .toList());
    }

    /** The hosts' blocks in such a view. */
    BlockLayout hostBlocks(BlockLayout blocks) {
        long[] startBytes = new long[hosts() + 1];
        for (int rank : order) {
            int host = hostOf(rank);
            startBytes[host + 1] = Math.max(startBytes[host], startBytes[host + 1]) + blocks.sizeBytes(rank);
        }
        return host -> startBytes[host];
    }

    /** Where a rank's block begins in its host's. */
    long offsetOnHostBytes(int rank, BlockLayout blocks) {
        long offsetBytes = 0;
        for (int place = starts[hostOf(rank)]; order[place] != rank; place++) {
            offsetBytes += blocks.sizeBytes(order[place]);
        }
        return offsetBytes;
    }

    private IntStream others(int root, int firstPlace) {
        return IntStream.range(0, order.length)
                .map(step -> order[(firstPlace + step) % order.length])
                .filter(rank -> rank != root);
    }
}
