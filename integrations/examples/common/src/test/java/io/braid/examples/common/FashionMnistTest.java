package io.braid.examples.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FashionMnistTest {
    private static final String IMAGES = "train-images-idx3-ubyte.gz";
    private static final String LABELS = "train-labels-idx1-ubyte";

    @TempDir
    Path folder;

    private final ByteBuffer images = ByteBuffer.allocate(16 + 7 * Examples.PIXELS);
    private final ByteBuffer labels = ByteBuffer.allocate(8 + 7);

    @BeforeEach
    void writeSevenExamples() throws IOException {
        images.putInt(0x803).putInt(7).putInt(28).putInt(28).put(16 + 4 * Examples.PIXELS + 5, (byte) 255);
        labels.putInt(0x801).putInt(7).put(new byte[] {0, 1, 2, 3, 4, 5, 9});
        Files.write(folder.resolve(IMAGES), gzip(images.array()));
        Files.write(folder.resolve(LABELS), labels.array());
    }

    @Test
    void shouldGiveEachRankAnEqualShareOfItsOwn() throws IOException {
        Examples second = FashionMnist.training(folder).shard(1, 2);

        assertThat(IntStream.range(0, second.count()).map(second::label)).containsExactly(3, 4, 5);
        assertThat(second.image(1)).startsWith(0, 0, 0, 0, 0, 1, 0);
    }

    @Test
    void shouldDrawNoExampleTwiceInAnEpochAndReshuffleForTheNext() throws IOException {
        Examples examples = FashionMnist.training(folder);

        assertThat(IntStream.range(0, 3).flatMap(step -> Arrays.stream(examples.batch(step, 2))))
                .hasSize(6)
                .doesNotHaveDuplicates();
        assertThat(examples.batch(1, 7)).isEqualTo(examples.batch(1, 7)).isNotEqualTo(examples.batch(0, 7));
    }

    @ParameterizedTest
    @CsvSource({
        "0, 2049, magic number is 2049",
        "4, -1, count is -1",
        "4, 2147483647, count is 2147483647",
        "4, 8, ends early",
        "4, 6, goes on after its 6 items",
        "8, 32, image side is 32"
    })
    void shouldNameWhatIsWrongWithTheHeader(int offset, int value, String reason) throws IOException {
        Files.write(folder.resolve(IMAGES), images.putInt(offset, value).array());
        assertRefused(IMAGES, reason);
    }

    @Test
    void shouldRefuseADownloadThatWasCutShort() throws IOException {
        byte[] whole = gzip(images.array());
        Files.write(folder.resolve(IMAGES), Arrays.copyOf(whole, whole.length - 3));
        assertRefused(IMAGES, "ends early");
    }

    @Test
    void shouldRefuseLabelsOfAnotherDataSet() throws IOException {
        Files.write(folder.resolve(LABELS), labels.put(9, (byte) 200).array());
        assertRefused(LABELS, "label 200");

        Files.write(folder.resolve(LABELS), Arrays.copyOf(labels.putInt(4, 6).array(), 8 + 6));
        assertRefused(LABELS, "6 labels for 7 images");
    }

    @Test
    void shouldNameAMissingFile() throws IOException {
        Files.delete(folder.resolve(IMAGES));
        assertRefused(IMAGES, "holds no");
    }

    private void assertRefused(String file, String reason) {
        assertThatIOException()
                .isThrownBy(() -> FashionMnist.training(folder))
                .withMessageContainingAll(file, reason, "dataset-fashion-mnist");
    }

    private static byte[] gzip(byte[] bytes) throws IOException {
        ByteArrayOutputStream zipped = new ByteArrayOutputStream();
        try (GZIPOutputStream out = new GZIPOutputStream(zipped)) {
            out.write(bytes);
        }
        return zipped.toByteArray();
    }
}
