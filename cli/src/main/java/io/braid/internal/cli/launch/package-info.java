/**
 * {@code braid run} and {@code braid env}: the install tree, each rank's variables, and starting, supervising and
 * stopping ranks. It may use the core, and no other subcommand.
 */
package io.braid.internal.cli.launch;
