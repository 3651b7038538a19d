/**
 * The Java side of the NCCL plugin: NCCL's contexts, comms and requests on top of one engine. The C shim calls {@code
 * JniEntryPoints}. It may use the engine's interfaces, the settings and the utilities, but not the public API's links.
 */
package io.braid.internal.nccl;
