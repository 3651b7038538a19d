package io.braid.examples.common;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;

/**
 * Reads the four IDX files of Fashion-MNIST, gzipped or not.
 *
 * <pre>
 * images: | 0x803 | count | 28 | 28 | one byte a pixel ... |   (big-endian 32-bit fields)
 * labels: | 0x801 | count | one byte a label ... |
 * </pre>
 */
public final class FashionMnist {
    private static final int IMAGES_MAGIC = 0x803;
    private static final int LABELS_MAGIC = 0x801;
    private static final int GZIP_FIRST_BYTE = 0x1f;
    private static final int MAX_COUNT = 1_000_000;
    private static final String CURE = "; give the folder of Debian's dataset-fashion-mnist, or a copy of it";

    private FashionMnist() {}

    /** The 60,000 training examples. */
    public static Examples training(Path folder) throws IOException {
        return read(folder, "train");
    }

    /** The 10,000 test examples. */
    public static Examples test(Path folder) throws IOException {
        return read(folder, "t10k");
    }

    private static Examples read(Path folder, String set) throws IOException {
        Path imageFile = find(folder, set + "-images-idx3-ubyte");
        Path labelFile = find(folder, set + "-labels-idx1-ubyte");
        byte[] pixels = items(imageFile, IMAGES_MAGIC, Examples.SIDE, Examples.SIDE);
        byte[] labels = items(labelFile, LABELS_MAGIC);
        if (pixels.length / Examples.PIXELS != labels.length) {
            throw damaged(labelFile, labels.length + " labels for " + pixels.length / Examples.PIXELS + " images");
        }
        for (byte label : labels) {
            if (Byte.toUnsignedInt(label) >= Examples.CLASSES) {
                throw damaged(labelFile, "label " + Byte.toUnsignedInt(label) + " is not 0 to 9");
            }
        }
        return new Examples(pixels, labels);
    }

    private static Path find(Path folder, String name) throws IOException {
        for (String suffix : new String[] {".gz", ""}) {
            if (Files.isRegularFile(folder.resolve(name + suffix))) {
                return folder.resolve(name + suffix);
            }
        }
        throw new IOException(folder + " holds no " + name + ".gz" + CURE);
    }

    private static byte[] items(Path file, int magic, int... dimensions) throws IOException {
        try (InputStream raw = new BufferedInputStream(Files.newInputStream(file));
                DataInputStream in = new DataInputStream(unzipped(raw))) {
            expect(file, "magic number", in.readInt(), magic);
            int count = in.readInt();
            if (count < 1 || count > MAX_COUNT) {
                throw damaged(file, "its count is " + count + ", not 1 to " + MAX_COUNT);
            }
            int bytes = count;
            for (int dimension : dimensions) {
                expect(file, "image side", in.readInt(), dimension);
                bytes *= dimension;
            }
            byte[] items = in.readNBytes(bytes);
            if (items.length < bytes) {
                throw new EOFException();
            }
            // Reading to the end also makes gzip compare its checksum.
            if (in.read() >= 0) {
                throw damaged(file, "it goes on after its " + count + " items");
            }
            return items;
        } catch (EOFException e) {
            throw damaged(file, "it ends early");
        } catch (ZipException e) {
            throw damaged(file, String.valueOf(e.getMessage()));
        }
    }

    /** Goes by content, because browsers unzip a download and keep its name. */
    private static InputStream unzipped(InputStream in) throws IOException {
        in.mark(1);
        boolean zipped = in.read() == GZIP_FIRST_BYTE;
        in.reset();
        return zipped ? new GZIPInputStream(in, 1 << 16) : in;
    }

    private static void expect(Path file, String field, int actual, int expected) throws IOException {
        if (actual != expected) {
            throw damaged(file, "its " + field + " is " + actual + ", not " + expected);
        }
    }

    private static IOException damaged(Path file, String reason) {
        return new IOException(file + " is damaged: " + reason + CURE);
    }
}
