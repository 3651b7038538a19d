/**
 * What every part needs and none owns: the log, native memory, deadlines, wake-ups, idle strategies, threads and the one
 * shutdown hook.
 *
 * <p>May use no other package.
 */
package io.braid.internal.util;
