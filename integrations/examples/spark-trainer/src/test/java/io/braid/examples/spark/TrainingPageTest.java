package io.braid.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.DocExamples;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrainingPageTest {
    @Test
    void shouldCompileEveryExample(@TempDir Path classes) throws IOException {
        Path page = Path.of(System.getProperty("braid.root"), "docs", "training.md");

        assertThat(DocExamples.assertCompile(page, classes)).isPositive();
    }
}
