/**
 * The reduction server and its client. Ranks cut their data into <i>pieces</i> and deal them out to the servers in
 * turn. A server combines each piece over all ranks of a group, and sends the result back to each.
 *
 * <p>May use {@code util}, {@code config}, {@code config.syntax}, {@code os}, {@code spi}, {@code dial}, {@code wire}
 * and {@code collective.reduce}.
 */
package io.braid.internal.reduction;
