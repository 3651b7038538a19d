package io.braid.internal.cli;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.xpath.XPath;
import javax.xml.xpath.XPathConstants;
import javax.xml.xpath.XPathFactory;
import org.junit.jupiter.api.Test;
import org.w3c.dom.Document;
import org.w3c.dom.NodeList;

class ReleasedCoordinatesTest {
    private final XPath xpath = XPathFactory.newInstance().newXPath();

    @Test
    void shouldKeepTheMavenCoordinatesAndModuleNames() throws Exception {
        List<String> lines = new ArrayList<>();
        describe(Path.of(System.getProperty("braid.root")), lines);
        // The manual names only the libraries.
        lines.removeIf(line -> !line.matches("io.braid:(transport-|braid-spark |braid-djl ).*"));

        Released.assertKept("coordinates", lines);
    }

    /** Follows the modules of all profiles. */
    private void describe(Path folder, List<String> lines) throws Exception {
        Document pom = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(folder.resolve("pom.xml").toFile());
        String group = xpath.evaluate("(/project/groupId | /project/parent/groupId)[last()]", pom);
        String module = xpath.evaluate("/project/properties/module.name", pom);
        lines.add(group + ":" + xpath.evaluate("/project/artifactId", pom)
                + (module.isEmpty() ? "" : " module=" + module));
        NodeList children = (NodeList) xpath.evaluate("//modules/module", pom, XPathConstants.NODESET);
        for (int i = 0; i < children.getLength(); i++) {
            describe(folder.resolve(children.item(i).getTextContent()), lines);
        }
    }
}
