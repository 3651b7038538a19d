/**
 * Decides who is in a group after a loss or a join. It has no socket, thread or clock: it is handed statuses and the
 * time, and says what to send, so the simulator in the tests runs the code that runs in production.
 *
 * <p>May use nothing else.
 */
package io.braid.internal.collective.membership;
