/**
 * {@code braid stat}: shows the counter files of running processes. It may use {@code text} and the core, and opens no
 * link.
 */
package io.braid.internal.cli.stat;
