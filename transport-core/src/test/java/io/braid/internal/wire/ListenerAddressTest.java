package io.braid.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.braid.UsageException;
import io.braid.internal.spi.Acceptor;
import java.util.Arrays;
import java.util.Collections;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

public class ListenerAddressTest {
    public static final ListenerAddress LARGEST = new ListenerAddress(
            42,
            new Secret(1, 2),
            Collections.nCopies(ListenerAddress.MAX_ENDPOINTS, new Endpoint(new byte[16], 65_535)));

    @Test
    void shouldFitAHandleAndIgnoreWhatFollows() {
        assertThat(LARGEST.encode()).hasSizeLessThanOrEqualTo(Acceptor.MAX_ADDRESS_BYTES);
        assertThat(ListenerAddress.decode(Arrays.copyOf(LARGEST.encode(), 128))).isEqualTo(LARGEST);
    }

    @Test
    void shouldSayWhatAForeignHandleIs() {
        byte[] later = LARGEST.encode();
        later[4] = 9;

        assertThatThrownBy(() -> ListenerAddress.decode(new byte[128])).hasMessageContaining("all zeros");
        assertThatThrownBy(() -> ListenerAddress.decode(later)).hasMessageContainingAll("wire version 9", "version 2");
        assertThatThrownBy(() -> ListenerAddress.decode(Arrays.copyOf(LARGEST.encode(), 50)))
                .hasMessageContaining("damaged");
    }

    @Property(seed = "1", tries = 200)
    void shouldRefuseRandomBytes(@ForAll @Size(128) byte[] handle) {
        assertThatThrownBy(() -> ListenerAddress.decode(handle)).isInstanceOf(UsageException.class);
    }

    @Property(seed = "1")
    void shouldNoticeAnyFlippedBit(@ForAll @IntRange(max = 111 * 8 - 1) int bit) {
        byte[] handle = LARGEST.encode();
        handle[bit / 8] ^= (byte) (1 << (bit % 8));

        assertThatThrownBy(() -> ListenerAddress.decode(handle)).isInstanceOf(UsageException.class);
    }
}
