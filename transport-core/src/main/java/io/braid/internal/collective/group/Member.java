package io.braid.internal.collective.group;

/**
 * A process of a group.
 *
 * @param host the same word on processes that share a host
 * @param address of its links
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared or changed.
public record Member(String host, byte[] address) {}
