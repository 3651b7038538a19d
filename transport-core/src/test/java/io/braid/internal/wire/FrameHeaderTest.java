package io.braid.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.util.Memory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class FrameHeaderTest {
    private static final int FRAME_NUMBER = 7;

    private final ByteBuffer bytes = ByteBuffer.allocateDirect(FrameHeader.HEADER_BYTES + 9);
    private final long header = Memory.addressOf(bytes);
    private final Checksum checksum = new Checksum();

    @BeforeEach
    void writeAFrame() {
        bytes.put(FrameHeader.HEADER_BYTES, "123456789".getBytes(StandardCharsets.US_ASCII));
        FrameHeader.put(header, FrameHeader.DATA, FrameHeader.INLINE, 9, 0x0102030405060708L, 0x11, 0x21);
        FrameHeader.putChecksums(header, header + FrameHeader.HEADER_BYTES, FRAME_NUMBER, checksum);
    }

    /** The body's checksum is CRC-32C's published check value. */
    @Test
    void shouldHaveTheDocumentedLayout() {
        byte[] written = new byte[FrameHeader.HEADER_BYTES - Integer.BYTES];
        bytes.get(0, written);
        CRC32C crc = new CRC32C();
        crc.update(written);

        String fields = "01 02 0000 09000000 0807060504030201 1100000000000000 2100000000000000 0000000000000000";
        assertThat(HexFormat.of().formatHex(written)).isEqualTo(fields.replace(" ", "") + "839206e3");
        assertThat(bytes.order(ByteOrder.LITTLE_ENDIAN).getInt(written.length))
                .isEqualTo((int) crc.getValue() ^ FRAME_NUMBER);
    }

    @Test
    void shouldShowEveryFlippedBit() {
        assertThat(FrameHeader.isIntact(header, FRAME_NUMBER, checksum)).isTrue();
        for (int bit = 0; bit < 8 * FrameHeader.HEADER_BYTES; bit++) {
            byte right = bytes.get(bit / 8);
            bytes.put(bit / 8, (byte) (right ^ 1 << bit % 8));
            assertThat(FrameHeader.isIntact(header, FRAME_NUMBER, checksum))
                    .as("bit " + bit)
                    .isFalse();
            bytes.put(bit / 8, right);
        }
    }

    @Test
    void shouldShowAFrameInAnotherPlace() {
        assertThat(FrameHeader.isIntact(header, FRAME_NUMBER + 1, checksum)).isFalse();
    }
}
