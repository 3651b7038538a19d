/**
 * {@code braid run}, {@code braid env} and {@code braid cert}: the install tree, each rank's variables, and starting,
 * supervising and stopping ranks.
 *
 * <p>May use {@code cli.text}, {@code config}, {@code config.syntax}, {@code rendezvous}, {@code tls} and {@code util}.
 */
package io.braid.internal.cli.launch;
