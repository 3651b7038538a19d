package io.braid;

import java.util.Map;

public final class Settings {
    private Settings() {}
    public static Settings defaults() { throw null; }
    public static Settings fromEnvironment() { throw null; }
    public Settings with(String a, String b) { throw null; }
    public Map<String, String> toMap() { throw null; }
}
