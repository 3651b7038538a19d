package io.braid.internal.os;

import io.netty.channel.unix.Errors;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Linux's error numbers, by which the rest of Braid tells failures apart. They are the same on x86-64 and arm64. */
public final class Errno {
    public static final int UNKNOWN = 0;
    public static final int EPERM = 1;
    public static final int EINTR = 4;
    public static final int EAGAIN = 11;
    public static final int EFAULT = 14;
    public static final int EINVAL = 22;
    public static final int ENFILE = 23;
    public static final int EMFILE = 24;
    public static final int ENOSYS = 38;
    public static final int EOPNOTSUPP = 95;
    public static final int EADDRINUSE = 98;
    public static final int EADDRNOTAVAIL = 99;
    public static final int ENOBUFS = 105;
    public static final int ECONNREFUSED = 111;
    public static final int EHOSTUNREACH = 113;

    private Errno() {}

    /** The number behind an exception of Netty's or the JDK's. Some keep it only in their message. */
    public static int of(Exception cause) {
        if (cause instanceof Errors.NativeIoException error) {
            return -error.expectedErr();
        }
        String message = String.valueOf(cause.getMessage());
        if (message.contains("Cannot assign requested address")) {
            return EADDRNOTAVAIL;
        }
        if (cause instanceof NoRouteToHostException) {
            return EHOSTUNREACH;
        }
        if (cause instanceof ConnectException) {
            // The JDK also throws this when the kernel gives up on connecting, long after Braid has.
            Matcher netty = Pattern.compile("error\\(-(\\d{1,4})\\)").matcher(message);
            return netty.find() ? Integer.parseInt(netty.group(1)) : ECONNREFUSED;
        }
        return message.contains("Too many open files") ? EMFILE : UNKNOWN;
    }

    public static boolean isOutOfDescriptors(Exception cause) {
        int errno = of(cause);
        return errno == EMFILE || errno == ENFILE;
    }

    /** Whether a {@link Libc} call's result only says that it cannot be done now. */
    public static boolean isRetry(long result) {
        return result == -EAGAIN || result == -EINTR;
    }

    /** Whether a {@link Libc} call's result says that this kernel or sandbox will never do it. */
    public static boolean isUnsupported(long result) {
        return result == -EPERM || result == -EINVAL || result == -ENOSYS || result == -EOPNOTSUPP;
    }

    /** For a {@link Libc} call's negative result, where Netty's native part is loaded. */
    public static IOException toException(String call, long result) {
        return Errors.newIOException(call, (int) result);
    }
}
