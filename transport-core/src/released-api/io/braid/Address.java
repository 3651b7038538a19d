package io.braid;

public final class Address {
    private Address() {}
    public static Address fromBytes(byte[] a) { throw null; }
    public static Address fromText(String a) { throw null; }
    public byte[] toBytes() { throw null; }
    public String toText() { throw null; }
    public boolean equals(Object a) { throw null; }
    public int hashCode() { throw null; }
    public String toString() { throw null; }
}
