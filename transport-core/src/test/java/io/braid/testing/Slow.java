package io.braid.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.condition.EnabledIf;

/** A test that a user's build skips, so that it ends in ten minutes on two cores. CI runs it. */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@EnabledIf(value = "io.braid.testing.Repeats#isFullRun", disabledReason = "it is slow; -Dtests.all runs it")
public @interface Slow {}
