package io.braid.internal.config;

import java.util.List;

/** The settings that encrypt and authenticate every connection. */
public final class TlsOptions {
    /** Whose TLS serves. */
    public enum Provider {
        AUTO,
        BORINGSSL,
        JDK
    }

    public static final Option<String> CERT = new Option<>(
            "BRAID_TLS_CERT",
            OptionTypes.path(),
            "",
            "This process's certificate and any intermediate ones, as PEM. With the next two it turns on TLS.");

    public static final Option<String> KEY =
            new Option<>("BRAID_TLS_KEY", OptionTypes.path(), "", "Its private key, as PEM without a passphrase.");

    public static final Option<String> CA = new Option<>(
            "BRAID_TLS_CA",
            OptionTypes.path(),
            "",
            "The certificates that a peer's must chain to, as PEM. Host names are not checked.");

    public static final Option<Provider> PROVIDER = new Option<>(
            "BRAID_TLS_PROVIDER",
            OptionTypes.choice(Provider.class),
            "auto",
            "With auto, BoringSSL where it loads, else the JDK's slower TLS.");

    public static final List<Option<String>> FILES = List.of(CERT, KEY, CA);

    public static final List<Option<?>> ALL = List.of(CERT, KEY, CA, PROVIDER);

    private TlsOptions() {}

    /** Whether TLS is asked for. One setting is enough for that: no engine opens until the others are given too. */
    public static boolean isOn(Config config) {
        return config.isSet(CERT) || config.isSet(KEY) || config.isSet(CA);
    }
}
