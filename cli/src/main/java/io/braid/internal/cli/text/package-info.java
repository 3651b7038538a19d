/**
 * Text that the subcommands share: arguments with units, JSON, quantities and colour.
 *
 * <p>May use {@code config} and {@code config.syntax}.
 */
package io.braid.internal.cli.text;
