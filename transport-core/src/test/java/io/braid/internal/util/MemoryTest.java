package io.braid.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Random;
import org.junit.jupiter.api.Test;

class MemoryTest {
    @Test
    void shouldCopyAsArraysDoAtAnySizeAndOverlap() {
        Random random = new Random(1);
        byte[] expected = new byte[400];
        byte[] actual = new byte[expected.length];
        ByteBuffer memory = ByteBuffer.allocateDirect(expected.length);
        for (int round = 0; round < 20_000; round++) {
            random.nextBytes(expected);
            memory.put(0, expected);
            int size = random.nextBoolean() ? random.nextInt(300) : 8 * random.nextInt(38);
            int from = random.nextInt(100);
            int to = random.nextInt(100);

            Memory.copy(Memory.addressOf(memory) + from, Memory.addressOf(memory) + to, size);

            System.arraycopy(expected, from, expected, to, size);
            memory.get(0, actual);
            assertThat(actual).as("%d bytes from %d to %d", size, from, to).isEqualTo(expected);
        }
    }
}
