import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.LocalDateTime;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Zips a folder as a Python wheel, and adds its RECORD. Arguments: the folder, the name of its dist-info, the wheel. */
final class PackWheel {
    private static final int END_RECORD_BYTES = 22;
    private static final int HEADER_BYTES = 46;
    private static final byte MADE_ON_UNIX = 3;

    public static void main(String[] arguments) throws IOException, NoSuchAlgorithmException {
        Path folder = Path.of(arguments[0]);
        String recordName = arguments[1] + "/RECORD";
        List<Path> files;
        try (Stream<Path> all = Files.walk(folder)) {
            files = all.filter(Files::isRegularFile).sorted().toList();
        }
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
            StringBuilder record = new StringBuilder();
            for (Path file : files) {
                String name = folder.relativize(file).toString();
                byte[] content = Files.readAllBytes(file);
                byte[] hash = MessageDigest.getInstance("SHA-256").digest(content);
                String hashText = Base64.getUrlEncoder().withoutPadding().encodeToString(hash);
                record.append(name + ",sha256=" + hashText + "," + content.length + "\n");
                add(zip, name, content);
            }
            add(zip, recordName, (record + recordName + ",,\n").getBytes(UTF_8));
        }
        Files.write(Path.of(arguments[2]), withModes(bytes.toByteArray(), folder));
    }

    private static void add(ZipOutputStream zip, String name, byte[] content) throws IOException {
        ZipEntry entry = new ZipEntry(name);
        entry.setTimeLocal(LocalDateTime.of(2020, 1, 1, 0, 0));
        zip.putNextEntry(entry);
        zip.write(content);
    }

    /** pip makes a file executable only if the central directory has its whole mode, which the JDK cannot write. */
    private static byte[] withModes(byte[] archive, Path folder) {
        ByteBuffer zip = ByteBuffer.wrap(archive).order(ByteOrder.LITTLE_ENDIAN);
        int end = archive.length - END_RECORD_BYTES;
        for (int header = zip.getInt(end + 16); header < end; ) {
            int nameBytes = zip.getChar(header + 28);
            Path file = folder.resolve(new String(archive, header + HEADER_BYTES, nameBytes, UTF_8));
            zip.put(header + 5, MADE_ON_UNIX).putInt(header + 38, (Files.isExecutable(file) ? 0100755 : 0100644) << 16);
            header += HEADER_BYTES + nameBytes + zip.getChar(header + 30) + zip.getChar(header + 32);
        }
        return archive;
    }
}
