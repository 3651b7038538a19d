package io.braid.examples.djl;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.Arrays;

/** Runs the trainer's jar, and prints DJL's switches in place of loading any class of DJL, which so never runs. */
final class DjlBlockingClassLoader extends URLClassLoader {
    private DjlBlockingClassLoader(URL jar) {
        super(new URL[] {jar}, ClassLoader.getPlatformClassLoader());
    }

    public static void main(String[] args) throws Exception {
        try (DjlBlockingClassLoader loader =
                new DjlBlockingClassLoader(Path.of(args[0]).toUri().toURL())) {
            loader.loadClass("io.braid.examples.djl.DjlTrainer")
                    .getMethod("main", String[].class)
                    .invoke(null, (Object) Arrays.copyOfRange(args, 1, args.length));
        }
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        if (name.startsWith("ai.djl.")) {
            System.out.println("ai.djl.offline=" + System.getProperty("ai.djl.offline") + " OPT_OUT_TRACKING="
                    + System.getProperty("OPT_OUT_TRACKING"));
            throw new ClassNotFoundException(name);
        }
        return super.findClass(name);
    }
}
