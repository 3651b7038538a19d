package io.braid.internal.tls;

import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.util.Arrays;

/** As much of ASN.1's distinguished encoding as wrapping a key and writing a certificate need. */
final class Der {
    static final int BOOLEAN = 0x01;
    static final int BIT_STRING = 0x03;
    static final int OCTET_STRING = 0x04;
    static final int OBJECT_IDENTIFIER = 0x06;
    static final int UTC_TIME = 0x17;
    static final int GENERALIZED_TIME = 0x18;
    static final int EXPLICIT = 0xa0;

    private static final int INTEGER = 0x02;
    private static final int SEQUENCE = 0x30;
    private static final int LONG_FORM = 0x80;

    private Der() {}

    static byte[] value(int tag, byte[]... parts) {
        int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write(tag);
        int lengthBytes = (Integer.SIZE + 7 - Integer.numberOfLeadingZeros(length)) / 8;
        if (length >= LONG_FORM) {
            out.write(LONG_FORM | lengthBytes);
        }
        for (int index = Math.max(1, lengthBytes) - 1; index >= 0; index--) {
            out.write(length >>> (8 * index));
        }
        Arrays.stream(parts).forEach(out::writeBytes);
        return out.toByteArray();
    }

    static byte[] sequence(byte[]... parts) {
        return value(SEQUENCE, parts);
    }

    static byte[] integer(BigInteger number) {
        return value(INTEGER, number.toByteArray());
    }

    /** For a sequence that the JDK has encoded, and that is so known to be well formed. */
    static byte[] firstElement(byte[] sequence) {
        int start = contentStart(sequence, 0);
        return Arrays.copyOfRange(sequence, start, end(sequence, start).intValueExact());
    }

    static boolean startsWithWholeSequence(byte[] bytes) {
        return bytes.length >= 2
                && bytes[0] == SEQUENCE
                && contentStart(bytes, 0) <= bytes.length
                && end(bytes, 0).compareTo(BigInteger.valueOf(bytes.length)) <= 0;
    }

    private static BigInteger end(byte[] bytes, int tagIndex) {
        int content = contentStart(bytes, tagIndex);
        int length = Math.min(tagIndex + 2, content - 1);
        return new BigInteger(1, bytes, length, content - length).add(BigInteger.valueOf(content));
    }

    private static int contentStart(byte[] bytes, int tagIndex) {
        int first = Byte.toUnsignedInt(bytes[tagIndex + 1]);
        return tagIndex + 2 + (first < LONG_FORM ? 0 : first - LONG_FORM);
    }
}
