/**
 * Test traffic that measures one link, or every pair of ranks. It makes no findings, and may use the engine's
 * interfaces, the rendezvous and the core's utilities.
 */
package io.braid.internal.cli.doctor.probe;
