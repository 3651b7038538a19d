/**
 * Reads what a node has installed and configured: system files, the library path, nccl.conf and each libnccl. It makes
 * no findings, and may use {@code launch} and the core's utilities.
 */
package io.braid.internal.cli.doctor.system;
