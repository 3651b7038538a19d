import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.xpath.XPathFactory;
import org.w3c.dom.Document;

/**
 * Describes what the install tree bundles, from the jars and their POMs: THIRD-PARTY.md, licenses/ and a CycloneDX bill
 * of materials. Arguments: the folder for these, the template of THIRD-PARTY.md, Braid's version, and the jars. The
 * Java that runs this is the one that is bundled.
 */
final class ListComponents {
    private static final String TABLE_PLACE = "<!-- jars -->\n";

    /** C libraries that are linked into a jar's native part, by the attribute of its manifest that gives their version. */
    private static final Map<String, String> LINKED_IN =
            new TreeMap<>(Map.of("BoringSSL-Revision", "boringssl", "Apr-Version", "apr"));

    /** One that is not from Maven has an empty group. */
    private record Component(String group, String name, String version, List<String> licenses, List<Component> inside) {
        String json(String moreFields) {
            return "{\"type\": \"library\", \"group\": %s, \"name\": %s, \"version\": %s, \"purl\": %s,\n"
                            .formatted(quote(group), quote(name), quote(version), quote(purl()))
                    + "     \"licenses\": [%s], \"components\": [%s]%s}"
                            .formatted(
                                    licenses.stream()
                                            .map(license -> "{\"license\": {\"name\": " + quote(license) + "}}")
                                            .collect(joining(", ")),
                                    inside.stream().map(part -> part.json("")).collect(joining(", ")),
                                    moreFields);
        }

        String purl() {
            return (group.isEmpty() ? "pkg:generic" : "pkg:maven/" + group) + "/" + name + "@" + version;
        }
    }

    public static void main(String[] arguments) throws Exception {
        Path out = Path.of(arguments[0]);
        StringBuilder table = new StringBuilder();
        List<String> components = new ArrayList<>();
        for (String argument : List.of(arguments).subList(3, arguments.length)) {
            Path jar = Path.of(argument);
            try (ZipFile zip = new ZipFile(jar.toFile())) {
                if (zip.stream().anyMatch(entry -> entry.getName().startsWith("META-INF/maven/io.braid/"))) {
                    continue;
                }
                Component component = describe(jar, zip);
                String texts = "licenses/" + component.name + "/";
                boolean hasTexts = copyLicenseTexts(zip, out.resolve(texts));
                table.append(row(jar.getFileName().toString(), component, hasTexts ? "`" + texts + "`" : ""));
                component.inside.forEach(part -> table.append(row(jar.getFileName().toString(), part, "")));
                byte[] hash = MessageDigest.getInstance("SHA-256").digest(Files.readAllBytes(jar));
                components.add(component.json(", \"hashes\": [{\"alg\": \"SHA-256\", \"content\": \"%s\"}]"
                        .formatted(HexFormat.of().formatHex(hash))));
            }
        }
        Files.writeString(
                out.resolve("THIRD-PARTY.md"), Files.readString(Path.of(arguments[1])).replace(TABLE_PLACE, table));
        Files.writeString(out.resolve("braid.cdx.json"), """
                {
                  "bomFormat": "CycloneDX", "specVersion": "1.5", "version": 1,
                  "metadata": {"component": {"type": "application", "group": "io.braid", "name": "braid", "version": %s,
                    "licenses": [{"license": {"id": "Apache-2.0"}}]}},
                  "components": [
                    {"type": "platform", "name": "openjdk", "version": %s, "supplier": {"name": %s},
                     "licenses": [{"expression": "GPL-2.0-only WITH Classpath-exception-2.0"}]},
                    %s
                  ]
                }
                """.formatted(
                        quote(arguments[2]),
                        quote(Runtime.version().toString()),
                        quote(System.getProperty("java.vendor")),
                        String.join(",\n    ", components)));
    }

    /** For a jar in a Maven repository, at GROUP/NAME/VERSION/. */
    private static Component describe(Path jar, ZipFile zip) throws Exception {
        String version = jar.getParent().getFileName().toString();
        String name = jar.getParent().getParent().getFileName().toString();
        Document pom = parse(Files.newInputStream(jar.resolveSibling(name + "-" + version + ".pom")));
        String group = text(pom, "(/project/parent/groupId[not(/project/groupId)] | /project/groupId)");
        Path repository = jar.getParent().resolve("../".repeat(group.split("\\.").length + 2));
        List<String> licenses = licenses(pom, repository);
        if (licenses.isEmpty()) {
            throw new IOException("the POM of " + jar + " states no licence");
        }
        List<Component> inside = new ArrayList<>();
        for (ZipEntry entry : Collections.list(zip.entries())) {
            if (entry.getName().matches("META-INF/maven/.*/pom\\.properties")) {
                Properties part = new Properties();
                part.load(zip.getInputStream(entry));
                ZipEntry partPom = zip.getEntry(entry.getName().replaceFirst("properties$", "xml"));
                if (!part.getProperty("groupId").equals(group)) {
                    inside.add(new Component(
                            part.getProperty("groupId"),
                            part.getProperty("artifactId"),
                            part.getProperty("version"),
                            partPom == null ? List.of() : licenses(parse(zip.getInputStream(partPom)), repository),
                            List.of()));
                }
            }
        }
        inside.addAll(linkedIn(zip));
        return new Component(group, name, version, licenses, inside);
    }

    private static List<Component> linkedIn(ZipFile zip) throws IOException {
        Attributes manifest = new Manifest(zip.getInputStream(zip.getEntry(JarFile.MANIFEST_NAME))).getMainAttributes();
        ZipEntry noticeFile = zip.getEntry("META-INF/NOTICE.txt");
        String notice = noticeFile == null ? "" : new String(zip.getInputStream(noticeFile).readAllBytes(), UTF_8);
        List<Component> parts = new ArrayList<>();
        LINKED_IN.forEach((attribute, name) -> {
            if (manifest.getValue(attribute) != null) {
                List<String> licenses = Pattern.compile("LICENSE\\." + name + "\\.txt \\((.+)\\)")
                        .matcher(notice)
                        .results()
                        .map(found -> found.group(1))
                        .toList();
                parts.add(new Component("", name, manifest.getValue(attribute), licenses, List.of()));
            }
        });
        return parts;
    }

    /** Those of the POM, or else of its parent, if Maven has fetched that. */
    private static List<String> licenses(Document pom, Path repository) throws Exception {
        List<String> names = new ArrayList<>();
        for (int i = 1; i <= Integer.parseInt(text(pom, "count(/project/licenses/license)")); i++) {
            names.add(text(pom, "/project/licenses/license[" + i + "]/name"));
        }
        String name = text(pom, "/project/parent/artifactId");
        String version = text(pom, "/project/parent/version");
        String group = text(pom, "/project/parent/groupId").replace('.', '/');
        Path parent = Path.of(repository.toString(), group, name, version, name + "-" + version + ".pom");
        return names.isEmpty() && Files.exists(parent) ? licenses(parse(Files.newInputStream(parent)), repository) : names;
    }

    private static boolean copyLicenseTexts(ZipFile zip, Path folder) throws IOException {
        for (ZipEntry entry : Collections.list(zip.entries())) {
            if (!entry.isDirectory() && entry.getName().matches("(?i)META-INF/(licen[cs]e|notice|AL2|LGPL).*")) {
                Path file = Files.createDirectories(folder).resolve(Path.of(entry.getName()).getFileName());
                Files.write(file, zip.getInputStream(entry).readAllBytes());
            }
        }
        return Files.exists(folder);
    }

    private static String row(String file, Component component, String texts) {
        String licenses = component.licenses.isEmpty() ? "not stated in the jar" : String.join("; ", component.licenses);
        String name = component.group.isEmpty() ? component.name : component.group + ":" + component.name;
        return "| `%s` | %s %s | %s | %s |\n".formatted(file, name, component.version, licenses, texts);
    }

    private static Document parse(InputStream in) throws Exception {
        try (in) {
            return DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(in);
        }
    }

    private static String text(Document pom, String path) throws Exception {
        return XPathFactory.newInstance().newXPath().evaluate("normalize-space(" + path + ")", pom);
    }

    private static String quote(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }
}
