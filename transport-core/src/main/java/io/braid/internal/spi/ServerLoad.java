package io.braid.internal.spi;

/**
 * What a reduction server holds now, and what it has done since its start.
 *
 * @param inputBytes what it has summed, from all ranks together
 */
public record ServerLoad(long groups, long memoryBytes, long memoryLimitBytes, long inputBytes, long refusedRanks) {}
