package io.braid.internal.tcp;

import io.braid.internal.protocol.Secret;
import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import org.jspecify.annotations.Nullable;

/** Unguessable numbers. It reads the system's source itself, since starting SecureRandom delays the first message. */
final class Entropy {
    /** Kept open, so that it still serves when descriptors have run out. */
    private static final @Nullable DataInputStream system = open();

    private Entropy() {}

    static long nextLong() {
        return next(Long.BYTES).getLong();
    }

    static Secret nextSecret() {
        ByteBuffer bits = next(2 * Long.BYTES);
        return new Secret(bits.getLong(), bits.getLong());
    }

    private static ByteBuffer next(int count) {
        byte[] bytes = new byte[count];
        try {
            if (system != null) {
                system.readFully(bytes);
                return ByteBuffer.wrap(bytes);
            }
        } catch (IOException e) {
            // The JDK has other sources.
        }
        new SecureRandom().nextBytes(bytes);
        return ByteBuffer.wrap(bytes);
    }

    private static @Nullable DataInputStream open() {
        try {
            return new DataInputStream(new FileInputStream("/dev/urandom"));
        } catch (IOException e) {
            return null;
        }
    }
}
