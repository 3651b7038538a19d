/**
 * {@code braid run} and {@code braid env}: the install tree, each rank's variables, and starting, supervising and
 * stopping ranks.
 *
 * <p>May use {@code cli.text}, {@code config}, {@code config.syntax}, {@code rendezvous} and {@code util}.
 */
package io.braid.internal.cli.launch;
