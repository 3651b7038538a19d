/**
 * Reads what a node has installed and configured: system files, the library path, nccl.conf and each libnccl. It makes
 * no findings.
 *
 * <p>May use {@code cli.launch} and {@code util}.
 */
package io.braid.internal.cli.doctor.system;
