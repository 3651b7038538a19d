/**
 * The threads of the bridge: one that runs its handshakes and links, and one for closes that may linger.
 *
 * <p>May use {@code util} and {@code bridge.path}.
 */
package io.braid.internal.bridge.progress;
