/**
 * What the operating system tells and offers: interfaces, RDMA ports, CPUs, descriptors, random bytes and the C
 * library. Also the JVM's own flags and commands.
 *
 * <p>May use {@code util}, {@code config}, {@code config.launcher}, {@code config.syntax} and {@code spi}.
 */
package io.braid.internal.os;
