package io.braid.internal.collective.group;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.internal.config.Config;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SplitChoiceTest {
    @Test
    void shouldNumberTheRanksOfOneColorByKeyAndThenByRank() {
        List<String> texts = List.of(text(0, -7, 5), text(1, 3, 0), text(2, -7, Integer.MIN_VALUE), text(3, -7, 5));

        Membership part = SplitChoice.membership(texts, 3, GroupConfig.of(Config.of(Map.of()), 1, 0));

        assertThat(part.rank()).isEqualTo(2);
        assertThat(part.previousRanks()).containsExactly(2, 0, 3);
        assertThat(part.members()).map(Member::host).containsExactly("host2", "host0", "host3");
        assertThat(part.members().get(0).address()).containsExactly(2, -1);
    }

    private static String text(int rank, int color, int key) {
        return new SplitChoice(color, key, new Member("host" + rank, new byte[] {(byte) rank, -1})).toText();
    }
}
