/**
 * The entry point of the {@code braid} command. It may use every subcommand, and nothing uses it.
 */
package io.braid.internal.cli;
