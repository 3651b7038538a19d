package io.braid.internal.wire;

/** Bytes that are not what the protocol allows. The message says what they are. */
public final class MalformedException extends Exception {
    private static final long serialVersionUID = 1L;

    MalformedException(String found) {
        super(found, null, false, false);
    }
}
