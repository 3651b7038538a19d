/**
 * What a transport offers to the public API, the plugin and the collectives: an engine, its acceptors and its channels.
 *
 * <p>May use {@code util}.
 */
package io.braid.internal.spi;
