package io.braid.internal.nccl;

import java.io.File;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import org.jspecify.annotations.Nullable;

/**
 * Loads Braid into a JVM that belongs to the host. It sees none of the host's classes, and finds Netty's and JNA's
 * native parts in the install tree without setting a system property, which the host's copies would read too.
 */
final class IsolatingClassLoader extends URLClassLoader {
    private static final String JNA_LIBRARY = "libjnidispatch.so";

    static {
        registerAsParallelCapable();
    }

    private final File nativeFolder;

    IsolatingClassLoader(URL[] jars, String libFolder) {
        super("braid", jars, ClassLoader.getPlatformClassLoader());
        nativeFolder = new File(libFolder, "braid/native");
    }

    @Override
    protected @Nullable String findLibrary(String name) {
        File library = new File(nativeFolder, System.mapLibraryName(name));
        return library.isFile() ? library.getPath() : null;
    }

    /** JNA loads a resource in place if it is a plain file. */
    @Override
    public @Nullable URL findResource(String name) {
        File library = new File(nativeFolder, JNA_LIBRARY);
        try {
            return name.endsWith("/" + JNA_LIBRARY) && library.isFile()
                    ? library.toURI().toURL()
                    : super.findResource(name);
        } catch (MalformedURLException e) {
            throw new IllegalStateException(e);
        }
    }
}
