package io.braid.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import io.braid.testing.Program;
import java.util.Map;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class ShutdownHookTest {
    @Test
    void shouldRunThePhasesInOrderAndTheWorkOfOneSideBySide() throws Exception {
        String output = Program.run(
                0, Map.of(), Program.JAVA, "-cp", System.getProperty("java.class.path"), Exiting.class.getName());
        assertThat(output.lines()).containsExactly("group", "group", "engine", "late registration: false");
    }

    static final class Exiting {
        public static void main(String[] arguments) {
            new ShutdownHook(ShutdownHook.Phase.ENGINES, () -> {
                        System.out.println("engine");
                        ShutdownHook late = new ShutdownHook(ShutdownHook.Phase.ENGINES, () -> {});
                        System.out.println("late registration: " + late.register());
                    })
                    .register();
            Phaser both = new Phaser(2);
            for (int i = 0; i < 2; i++) {
                new ShutdownHook(ShutdownHook.Phase.GROUPS, () -> {
                            both.arriveAndAwaitAdvance();
                            LockSupport.parkNanos(100_000_000);
                            System.out.println("group");
                        })
                        .register();
            }
            ShutdownHook closed = new ShutdownHook(ShutdownHook.Phase.GROUPS, () -> System.out.println("closed"));
            closed.register();
            closed.deregister();
        }
    }
}
