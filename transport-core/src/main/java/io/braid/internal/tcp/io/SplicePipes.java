package io.braid.internal.tcp.io;

import io.braid.internal.os.DescriptorBudget;
import io.braid.internal.os.Libc;
import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import io.braid.internal.util.NativeHooks;
import java.lang.System.Logger.Level;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * An engine's pipes for vmsplice and splice. A stream has one only while bytes are in it. They are few, as all of a
 * user's processes share 64 MiB of pipes by default, and get tiny ones beyond that. Thread-safe.
 */
final class SplicePipes {
    record Pipe(int readEnd, int writeEnd) {}

    private static final int MAX_PIPES = 8;
    private static final int PIPE_BYTES = 256 << 10;
    private static final int O_NONBLOCK_CLOEXEC = 0x800 | 0x80000;
    private static final int F_SETPIPE_SZ = 1031;

    private final Libc libc;
    private final ArrayDeque<Pipe> empty = new ArrayDeque<>(MAX_PIPES);
    private int unopened = MAX_PIPES;

    SplicePipes(Libc libc) {
        this.libc = libc;
    }

    /** An empty pipe, or null if none can be spared. */
    synchronized @Nullable Pipe take() {
        if (!empty.isEmpty() || unopened == 0) {
            return empty.poll();
        }
        unopened--;
        Pipe opened = open();
        if (opened == null) {
            Log.once(Level.INFO, "no pipe can be spared for splice; see ulimit -n and fs.pipe-user-pages-soft");
        }
        return opened;
    }

    synchronized void giveBack(Pipe emptied) {
        empty.push(emptied);
    }

    /** For a pipe that still holds bytes. */
    synchronized void discard(Pipe pipe) {
        close(pipe);
        unopened++;
    }

    /** Comes after the streams have closed. */
    synchronized void close() {
        unopened = 0;
        while (!empty.isEmpty()) {
            close(empty.pop());
        }
    }

    private @Nullable Pipe open() {
        long pair = Memory.allocate(2 * Integer.BYTES);
        long made = libc.pipe2(pair, O_NONBLOCK_CLOEXEC);
        Pipe pipe = new Pipe(Memory.getInt(pair), Memory.getInt(pair + Integer.BYTES));
        Memory.free(pair);
        if (made < 0) {
            return null;
        }
        if (libc.fcntl(pipe.writeEnd, F_SETPIPE_SZ, PIPE_BYTES) < 0 || !DescriptorBudget.tryReserve(2, pipe.writeEnd)) {
            libc.close(pipe.readEnd);
            libc.close(pipe.writeEnd);
            return null;
        }
        NativeHooks.current().descriptorOpened(pipe.readEnd);
        NativeHooks.current().descriptorOpened(pipe.writeEnd);
        return pipe;
    }

    private void close(Pipe pipe) {
        for (int end : new int[] {pipe.readEnd, pipe.writeEnd}) {
            NativeHooks.current().descriptorClosing(end);
            libc.close(end);
        }
        DescriptorBudget.release(2);
    }
}
