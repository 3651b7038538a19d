package io.braid.internal.cli.launch;

import io.braid.internal.util.Threads;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

/** Copies a rank's output in whole lines, each behind a prefix, so that ranks never mix within one. */
final class OutputForwarder {
    /** A longer line is broken, which bounds the memory. */
    static final int MAX_LINE_BYTES = 1 << 20;

    private static final long QUIET_MS = 500;

    private final InputStream source;
    private final byte[] prefix;
    private final PrintStream target;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private final ByteArrayOutputStream finished = new ByteArrayOutputStream();
    private final Thread thread = Threads.daemon("braid-output", this::forward);
    private volatile boolean reading;
    private boolean afterReturn;

    private OutputForwarder(InputStream source, String prefix, PrintStream target) {
        this.source = source;
        this.prefix = prefix.getBytes(StandardCharsets.US_ASCII);
        this.target = target;
    }

    static OutputForwarder start(InputStream source, String prefix, PrintStream target) {
        OutputForwarder forwarder = new OutputForwarder(source, prefix, target);
        forwarder.thread.start();
        return forwarder;
    }

    /** Waits until the output of a rank that has ended is written, but not for a daemon that kept its pipe. */
    void finish() throws InterruptedException {
        int quietPeriods = 0;
        while (thread.isAlive() && quietPeriods < 2) {
            thread.join(QUIET_MS);
            quietPeriods = reading ? quietPeriods + 1 : 0;
        }
    }

    /** When nobody reads the target any more, closing the source passes the broken pipe on to the rank. */
    private void forward() {
        byte[] block = new byte[16_384];
        try (source) {
            for (int count = read(block); count >= 0 && !target.checkError(); count = read(block)) {
                for (int i = 0; i < count; i++) {
                    take(block[i]);
                }
                write();
            }
            if (line.size() > 0) {
                take((byte) '\n');
                write();
            }
        } catch (IOException e) {
            System.err.println("braid: lost some output of a rank: " + e.getMessage());
        }
    }

    private int read(byte[] block) throws IOException {
        reading = true;
        try {
            return source.read(block);
        } finally {
            reading = false;
        }
    }

    /** A carriage return ends a line too, so that progress bars move. */
    private void take(byte next) throws IOException {
        if (next == '\n' && afterReturn) {
            finished.write(next);
        } else {
            line.write(next);
            if (next == '\n' || next == '\r') {
                finished.write(prefix);
                line.writeTo(finished);
                line.reset();
            } else if (line.size() == MAX_LINE_BYTES) {
                take((byte) '\n');
            }
        }
        afterReturn = next == '\r';
    }

    /** One lock for both streams, which often lead to the same pipe. */
    private void write() throws IOException {
        synchronized (OutputForwarder.class) {
            finished.writeTo(target);
            target.flush();
        }
        finished.reset();
    }
}
