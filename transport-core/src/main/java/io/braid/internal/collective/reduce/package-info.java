/**
 * Typed views of any memory, and the arithmetic of reductions on them. It knows nothing of links.
 *
 * <p>May use {@code util}.
 */
package io.braid.internal.collective.reduce;
