/**
 * Lossless compression of arrays of numbers, with no knowledge of their type. docs/wire-protocol.md has the format.
 *
 * <p>A <em>block</em> is what is coded at one time. Its <em>planes</em> each hold one byte position of its 32-bit words,
 * and each is coded by itself: exponents take few values, and mantissas are noise.
 *
 * <p>The loops are written for HotSpot's quick compiler, which the NCCL plugin runs. That neither unrolls loops nor
 * keeps fields in registers.
 *
 * <p>May use {@code util}.
 */
package io.braid.internal.codec;
