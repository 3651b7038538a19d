/**
 * Text that the subcommands share: arguments with units, JSON, quantities and colour. It may use only the core's
 * settings.
 */
package io.braid.internal.cli.text;
