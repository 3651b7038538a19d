package io.braid.internal.cli.stat;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import picocli.CommandLine.Help.Ansi;

/** Where views go. In watch mode each replaces the last on a terminal, and follows it anywhere else. */
final class ViewPrinter {
    private static final String HOME = "\033[H";
    private static final String ERASE_LINE = "\033[K";
    private static final String ERASE_BELOW = "\033[J";
    private static final String WRAP_OFF = "\033[?7l";
    private static final String WRAP_ON = "\033[?7h";

    private final boolean watching;

    ViewPrinter(boolean watching) {
        this.watching = watching;
    }

    void show(List<String> view) throws InterruptedException {
        if (!watching) {
            view.forEach(System.out::println);
            return;
        }
        List<String> lines = new ArrayList<>(view);
        lines.add(
                0,
                "braid stat at "
                        + LocalTime.now(ZoneId.systemDefault()).format(DateTimeFormatter.ofPattern("HH:mm:ss")));
        OptionalInt rows = Ansi.AUTO.enabled() ? terminalRows() : OptionalInt.empty();
        if (rows.isEmpty()) {
            System.out.println(String.join("\n", lines) + "\n");
            return;
        }
        // The last row keeps the cursor, so that nothing scrolls.
        int room = Math.max(2, rows.getAsInt() - 1);
        if (lines.size() > room) {
            int hidden = lines.size() - room + 1;
            lines.subList(room - 1, lines.size()).clear();
            lines.add("... " + hidden + " more lines: name a pid, or leave out --watch");
        }
        System.out.print(
                HOME + WRAP_OFF + ERASE_LINE + String.join("\n" + ERASE_LINE, lines) + "\n" + ERASE_BELOW + WRAP_ON);
        System.out.flush();
    }

    /** Asked for each view, as windows are resized. */
    private static OptionalInt terminalRows() throws InterruptedException {
        try {
            Process stty = new ProcessBuilder("stty", "size")
                    .redirectInput(new File("/dev/tty"))
                    .redirectErrorStream(true)
                    .start();
            String size = new String(stty.getInputStream().readAllBytes(), StandardCharsets.US_ASCII).strip();
            return stty.waitFor() == 0 && size.matches("[1-9]\\d{0,4} \\d+")
                    ? OptionalInt.of(Integer.parseInt(size.substring(0, size.indexOf(' '))))
                    : OptionalInt.empty();
        } catch (IOException e) {
            return OptionalInt.empty();
        }
    }
}
