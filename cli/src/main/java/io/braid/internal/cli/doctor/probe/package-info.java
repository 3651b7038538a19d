/**
 * Test traffic that measures one link, or every pair of ranks. It makes no findings.
 *
 * <p>May use {@code config}, {@code rendezvous}, {@code spi} and {@code util}.
 */
package io.braid.internal.cli.doctor.probe;
