package io.braid.spark;

import io.braid.testing.ReleasedApi;
import org.junit.jupiter.api.Test;

class ReleasedApiTest {
    @Test
    void shouldKeepEveryReleasedSignature() throws Exception {
        ReleasedApi.assertKept("io.braid.spark");
    }
}
