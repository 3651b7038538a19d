package io.braid.internal.bridge;

import io.braid.internal.bridge.path.DataPath;
import io.braid.internal.bridge.path.DataPathFactory;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/**
 * A real backend whose calls are delayed at random, which widens the races between its callers. It never asks for a
 * tick, so nothing but a signal wakes an idle progress thread.
 */
final class DelayingBackend {
    /** Thrown by the next path that is asked to progress. */
    final AtomicReference<RuntimeException> nextFailure = new AtomicReference<>();

    /** Calls of the backend and of its paths. */
    final AtomicLong calls = new AtomicLong();

    final DataPathFactory factory;
    private final Random random;

    DelayingBackend(DataPathFactory real, long seed) {
        random = new Random(seed);
        factory = intercept(DataPathFactory.class, real);
    }

    private <T> T intercept(Class<T> type, T real) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (self, method, given) -> {
            calls.incrementAndGet();
            if (method.getName().equals("tickIntervalNs")) {
                return Long.MAX_VALUE;
            }
            RuntimeException failure = method.getName().equals("progress") ? nextFailure.getAndSet(null) : null;
            if (failure != null) {
                throw failure;
            }
            try {
                delay();
                Object result = method.invoke(real, given);
                delay();
                return result instanceof DataPath path ? intercept(DataPath.class, path) : result;
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        }));
    }

    private void delay() {
        if (random.nextInt(16) == 0) {
            LockSupport.parkNanos(1L << random.nextInt(22));
        }
    }
}
