package io.braid.internal.tls;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One object of a PEM file. It has no {@code toString}, as it may be a private key. */
final class PemBlock {
    static final String CERTIFICATE = "CERTIFICATE";
    static final String PRIVATE_KEY = "PRIVATE KEY";

    private static final Pattern BEGIN = Pattern.compile("-----BEGIN ([A-Z0-9 ]{1,40})-----");

    final String label;
    private final String body;

    private PemBlock(String label, String body) {
        this.label = label;
        this.body = body;
    }

    /**
     * The blocks whose label ends with {@code kind}. Text between blocks is passed over.
     *
     * @throws IllegalArgumentException if a block has no end
     */
    static List<PemBlock> find(String text, String kind) {
        List<PemBlock> blocks = new ArrayList<>();
        Matcher begin = BEGIN.matcher(text);
        for (int end = 0; begin.find(end); ) {
            String label = begin.group(1);
            end = text.indexOf("-----END " + label + "-----", begin.end());
            if (end < 0) {
                throw new IllegalArgumentException("its " + label + " has no END line");
            }
            if (label.endsWith(kind)) {
                blocks.add(new PemBlock(label, text.substring(begin.end(), end)));
            }
        }
        return blocks;
    }

    static String format(String label, byte[] der) {
        String lines = Base64.getMimeEncoder(64, "\n".getBytes(StandardCharsets.US_ASCII))
                .encodeToString(der);
        return "-----BEGIN " + label + "-----\n" + lines + "\n-----END " + label + "-----\n";
    }

    /** PKCS#8 says so in the label, and the older forms in a header. */
    boolean isEncrypted() {
        return label.startsWith("ENCRYPTED") || body.contains("ENCRYPTED");
    }

    /** @throws IllegalArgumentException if it is not Base64, or a part is missing; the message shows none of it */
    byte[] decode() {
        byte[] der;
        try {
            der = Base64.getDecoder().decode(body.replaceAll("\\s", ""));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("its " + label + " is not Base64");
        }
        if (!Der.startsWithWholeSequence(der)) {
            throw new IllegalArgumentException("a part of its " + label + " is missing");
        }
        return der;
    }
}
