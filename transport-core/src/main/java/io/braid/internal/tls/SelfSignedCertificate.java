package io.braid.internal.tls;

import io.braid.BraidException;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.SecureRandom;
import java.security.Signature;
import java.security.spec.ECGenParameterSpec;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.Locale;
import javax.security.auth.x500.X500Principal;

/** A new P-256 key and a certificate that is its own CA, as PEM. The JDK signs, but has no API for RFC 5280's layout. */
public final class SelfSignedCertificate {
    private static final byte[] ECDSA_WITH_SHA256 = Der.sequence(objectIdentifier("2a8648ce3d040302"));
    private static final byte[] BASIC_CONSTRAINTS = objectIdentifier("551d13");
    private static final byte[] TRUE = Der.value(Der.BOOLEAN, new byte[] {-1});
    private static final int FIRST_YEAR_WITH_CENTURY = 2050;

    private final String certificatePem;
    private final String keyPem;

    /** Its name has a random part, so that an error tells two such certificates apart. */
    public SelfSignedCertificate(Instant from, Instant until) {
        BigInteger serial = new BigInteger(126, new SecureRandom()).setBit(126);
        byte[] name = new X500Principal("CN=Braid " + serial.toString(16).substring(24)).getEncoded();
        byte[] isCa = Der.sequence(BASIC_CONSTRAINTS, TRUE, Der.value(Der.OCTET_STRING, Der.sequence(TRUE)));
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(new ECGenParameterSpec("secp256r1"));
            KeyPair keys = generator.generateKeyPair();
            byte[] signed = Der.sequence(
                    Der.value(Der.EXPLICIT, Der.integer(BigInteger.TWO)),
                    Der.integer(serial),
                    ECDSA_WITH_SHA256,
                    name,
                    Der.sequence(time(from), time(until)),
                    name,
                    keys.getPublic().getEncoded(),
                    Der.value(Der.EXPLICIT + 3, Der.sequence(isCa)));
            Signature signature = Signature.getInstance("SHA256withECDSA");
            signature.initSign(keys.getPrivate());
            signature.update(signed);
            certificatePem = PemBlock.format(
                    PemBlock.CERTIFICATE,
                    Der.sequence(signed, ECDSA_WITH_SHA256, Der.value(Der.BIT_STRING, new byte[1], signature.sign())));
            keyPem = PemBlock.format(PemBlock.PRIVATE_KEY, keys.getPrivate().getEncoded());
        } catch (GeneralSecurityException e) {
            throw new BraidException("this Java cannot make an EC key (" + e + "): add its module jdk.crypto.ec", e);
        }
    }

    public String certificatePem() {
        return certificatePem;
    }

    public String keyPem() {
        return keyPem;
    }

    private static byte[] objectIdentifier(String hex) {
        return Der.value(Der.OBJECT_IDENTIFIER, HexFormat.of().parseHex(hex));
    }

    private static byte[] time(Instant instant) {
        boolean century = instant.atOffset(ZoneOffset.UTC).getYear() >= FIRST_YEAR_WITH_CENTURY;
        String text = DateTimeFormatter.ofPattern((century ? "uuuu" : "uu") + "MMddHHmmss'Z'", Locale.ROOT)
                .format(instant.atOffset(ZoneOffset.UTC));
        return Der.value(century ? Der.GENERALIZED_TIME : Der.UTC_TIME, text.getBytes(StandardCharsets.US_ASCII));
    }
}
