/**
 * TLS 1.3 with no socket: the certificate files, whom they admit, and sessions that turn records into plaintext and
 * back. The cryptography is BoringSSL's or the JDK's. Nothing here is loaded unless TLS is set.
 *
 * <p>May use {@code util}, {@code config} and {@code config.syntax}.
 */
package io.braid.internal.tls;
