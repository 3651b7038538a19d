package io.braid.internal.cli.launch;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import org.junit.jupiter.api.Test;

class OutputForwarderTest {
    @Test
    void shouldPrefixEveryKindOfLineAndKeepItsBytes() throws InterruptedException {
        assertThat(pump("a\n\nb\r\n10%\r20%\r\u00ff\0end")).isEqualTo("> a\n> \n> b\r\n> 10%\r> 20%\r> \u00ff\0end\n");
    }

    @Test
    void shouldBreakAnEndlessLineAndLoseNothing() throws InterruptedException {
        String full = "x".repeat(OutputForwarder.MAX_LINE_BYTES);
        assertThat(pump(full + "yz").equals("> " + full + "\n> yz\n")).isTrue();
    }

    private static String pump(String text) throws InterruptedException {
        ByteArrayOutputStream target = new ByteArrayOutputStream();
        OutputForwarder.start(
                        new ByteArrayInputStream(text.getBytes(ISO_8859_1)),
                        "> ",
                        new PrintStream(target, false, ISO_8859_1))
                .finish();
        return target.toString(ISO_8859_1);
    }
}
