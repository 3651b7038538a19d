package io.braid.internal.tls;

/** One library's form of one set of credentials. */
interface SessionFactory {
    TlsSession open(boolean server, KnownPeers peers) throws TlsException;

    /** Sessions that are open live on. */
    default void close() {}
}
