package io.braid.internal.wire;

import java.nio.ByteBuffer;

/** 128 random bits: a listener's token, a link's secret, a nonce or a proof. */
public final class Secret {
    public static final int BYTES = 16;

    private final long high;
    private final long low;

    public Secret(long high, long low) {
        this.high = high;
        this.low = low;
    }

    public static Secret of(byte[] randomBytes) {
        return get(ByteBuffer.wrap(randomBytes));
    }

    byte[] toBytes() {
        return ByteBuffer.allocate(BYTES).putLong(high).putLong(low).array();
    }

    void put(ByteBuffer out) {
        out.putLong(high).putLong(low);
    }

    static Secret get(ByteBuffer in) {
        return new Secret(in.getLong(), in.getLong());
    }

    /** Takes the same time however many bits match. */
    @Override
    public boolean equals(Object other) {
        return other instanceof Secret secret && ((high ^ secret.high) | (low ^ secret.low)) == 0;
    }

    @Override
    public int hashCode() {
        return (int) low;
    }

    /** The default would show the hash code, which is a part of it. */
    @Override
    public String toString() {
        return "(hidden)";
    }
}
