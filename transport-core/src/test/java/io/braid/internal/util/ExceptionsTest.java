package io.braid.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExceptionsTest {
    @ParameterizedTest
    @CsvSource({
        "connect(..) failed with error(-111): Connection refused, Connection refused",
        "setsockopt() failed: Invalid argument, Invalid argument",
        "it expired at 2026-01-01T10:20:09Z. Renew it, it expired at 2026-01-01T10:20:09Z. Renew it",
        "no route to [::1]:7000, no route to [::1]:7000"
    })
    void shouldDropOnlyNettysPrefix(String message, String reason) {
        assertThat(Exceptions.reason(new IOException(message))).isEqualTo(reason);
    }

    @Test
    void shouldGiveTheReasonOfAFileSystemAndNotThePath() {
        assertThat(Exceptions.reason(new AccessDeniedException("/a:b"))).isEqualTo("Permission denied");
        assertThat(Exceptions.reason(new FileSystemException("/a", null, "Stale file handle")))
                .isEqualTo("Stale file handle");
    }
}
