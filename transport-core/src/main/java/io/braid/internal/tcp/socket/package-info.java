/**
 * Sockets, pollers and event loops, on Netty's epoll or on the JDK, and the lock of the threads that serve sockets. They
 * know nothing of links.
 *
 * <p>May use {@code util}, {@code config}, {@code spi}, {@code os} and {@code wire}.
 */
package io.braid.internal.tcp.socket;
