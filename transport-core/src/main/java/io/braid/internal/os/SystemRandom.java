package io.braid.internal.os;

import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import org.jspecify.annotations.Nullable;

/** Unguessable numbers. It reads the system's source itself, since starting SecureRandom delays the first message. */
public final class SystemRandom {
    /** Kept open, so that it still serves when descriptors have run out. */
    private static final @Nullable DataInputStream source = open();

    private SystemRandom() {}

    public static long nextLong() {
        return ByteBuffer.wrap(nextBytes(Long.BYTES)).getLong();
    }

    public static byte[] nextBytes(int count) {
        byte[] bytes = new byte[count];
        try {
            if (source != null) {
                source.readFully(bytes);
                return bytes;
            }
        } catch (IOException e) {
            // The JDK has other sources.
        }
        new SecureRandom().nextBytes(bytes);
        return bytes;
    }

    private static @Nullable DataInputStream open() {
        try {
            return new DataInputStream(new FileInputStream("/dev/urandom"));
        } catch (IOException e) {
            return null;
        }
    }
}
