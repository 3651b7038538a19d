package io.braid.samples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RingAllReduceTest {
    @ParameterizedTest(name = "{0} ranks, {1} floats")
    @CsvSource({"1,5", "2,0", "2,1", "3,2", "3,1000", "5,7", "7,100003", "2,1000001"})
    void shouldLeaveTheSumsOnEveryRank(int size, int count) throws Exception {
        Random random = new Random(count);
        List<ByteBuffer> dataByRank = new ArrayList<>();
        ByteBuffer sums = RingAllReduce.floats(count);
        for (int rank = 0; rank < size; rank++) {
            ByteBuffer data = RingAllReduce.floats(count);
            for (int offset = 0; offset < data.capacity(); offset += Float.BYTES) {
                data.putFloat(offset, (float) random.nextInt(1000));
                sums.putFloat(offset, sums.getFloat(offset) + data.getFloat(offset));
            }
            dataByRank.add(data);
        }

        RingAllReduce.runRanks(dataByRank);

        assertThat(dataByRank)
                .allSatisfy(data -> assertThat(data.mismatch(sums)).isEqualTo(-1));
    }

    @Test
    void shouldPassItsOwnCheck() {
        assertThatCode(() -> RingAllReduce.main(new String[0])).doesNotThrowAnyException();
    }
}
