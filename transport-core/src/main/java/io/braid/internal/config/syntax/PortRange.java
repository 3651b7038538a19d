package io.braid.internal.config.syntax;

/** Ports from {@code first} to {@code last}, both included; 0 to 0 lets the system choose. */
public record PortRange(int first, int last) {
    public static final PortRange ANY = new PortRange(0, 0);

    @Override
    public String toString() {
        return first == 0 ? "any" : first + "-" + last;
    }
}
