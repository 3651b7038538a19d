package io.braid.internal.os;

import com.sun.jna.JNIEnv;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * This JVM's flags and diagnostic commands. In any other JVM, or without the module {@code jdk.management}, each call
 * throws a {@link RuntimeException} or a {@link LinkageError}.
 */
public final class HotSpot {
    /** The last release in which the native method is known to have this signature. */
    private static final int LAST_CHECKED_JAVA = 25;

    private static final int RTLD_LAZY = 1;

    private HotSpot() {}

    public static String flag(String name) {
        return ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                .getVMOption(name)
                .getValue();
    }

    /**
     * Runs a command as {@code jcmd} would, and returns its output. It calls the native method behind the JDK's MBean,
     * since starting the MBean server takes a quarter of a second and is the application's affair.
     */
    public static String execute(String command) {
        if (Runtime.version().feature() > LAST_CHECKED_JAVA) {
            throw new UnsupportedOperationException("it needs Java " + LAST_CHECKED_JAVA + " or earlier");
        }
        // Reading a flag makes the JVM load and initialise the library.
        flag("TieredCompilation");
        Path library = Path.of(System.getProperty("java.home"), "lib", System.mapLibraryName("management_ext"));
        Map<String, Object> options = Map.of(Library.OPTION_ALLOW_OBJECTS, true, Library.OPTION_OPEN_FLAGS, RTLD_LAZY);
        Native.register(Calls.class, NativeLibrary.getInstance(library.toString(), options));
        return String.valueOf(Calls.Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand(
                JNIEnv.CURRENT, null, command));
    }

    private static final class Calls {
        /** The command is declared as an Object, or JNA would turn it into a C string. */
        static native Object Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand(
                JNIEnv environment, @Nullable Object unused, Object command);
    }
}
