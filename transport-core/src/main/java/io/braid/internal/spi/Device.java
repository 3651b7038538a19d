package io.braid.internal.spi;

import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * A network interface with the one address that Braid uses on it.
 *
 * @param prefixBits the length of its subnet's prefix
 * @param speedMbps the line rate, or 0 if the system does not tell
 * @param pciPath its resolved sysfs path, or null for a virtual interface
 */
public record Device(
        String name,
        InetAddress address,
        int prefixBits,
        int speedMbps,
        @Nullable String pciPath) {

    /** The interface's name without an address label: eth0 for eth0:1. */
    public String card() {
        return name.split(":", -1)[0];
    }

    /** Whether {@code other} lies in this interface's subnet. */
    public boolean sharesSubnet(InetAddress other) {
        byte[] ours = address.getAddress();
        byte[] theirs = other.getAddress();
        if (ours.length != theirs.length) {
            return false;
        }
        for (int bit = 0; bit < Math.min(prefixBits, ours.length * 8); bit++) {
            if (((ours[bit / 8] ^ theirs[bit / 8]) & (0x80 >> (bit % 8))) != 0) {
                return false;
            }
        }
        return true;
    }
}
