package io.braid;

import io.braid.testing.ReleasedApi;
import org.junit.jupiter.api.Test;

class ReleasedApiTest {
    @Test
    void shouldKeepEveryReleasedSignature() throws Exception {
        ReleasedApi.assertKept("io.braid", "io.braid.collective");
    }
}
