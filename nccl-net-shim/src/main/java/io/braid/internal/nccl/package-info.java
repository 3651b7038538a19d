/**
 * The Java side of the NCCL plugin: NCCL's contexts, comms and requests on top of one engine. The C shim calls {@code
 * JniEntryPoints}.
 *
 * <p>May use {@code collective.algorithm}, {@code collective.group}, {@code collective.progress},
 * {@code collective.reduce}, {@code codec}, {@code config}, {@code internal}, {@code os}, {@code reduction}, {@code spi}
 * and {@code util}.
 */
package io.braid.internal.nccl;
