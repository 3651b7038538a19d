package io.braid.internal.collective.group;

import io.braid.BraidException;
import io.braid.internal.spi.Acceptor;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Engine;
import io.braid.internal.util.Wakeup;
import io.braid.testing.SeededDelays;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** Wraps a real engine, so that every answer of it, its acceptors and its links may be out of date when it returns. */
final class DelayingEngine {
    final Engine engine;
    final CountDownLatch linkStalled = new CountDownLatch(1);
    final AtomicInteger failedAccepts = new AtomicInteger();

    /** While set, new outgoing links never report anything. A stalled probe stops the timer that repeats it. */
    volatile boolean stallNewLinks;

    /** While set, acceptors act as they do without descriptors: they throw, and signal at once. */
    volatile boolean failAccepts;

    private final SeededDelays delays;

    DelayingEngine(Engine real, SeededDelays delays) {
        this.delays = delays;
        this.engine = wrap(Engine.class, real, false);
    }

    private <T> T wrap(Class<T> type, T real, boolean stalled) {
        InvocationHandler handler = (proxy, method, arguments) -> {
            String name = method.getName();
            if (method.getDeclaringClass() == Object.class) {
                return name.equals("equals") ? real.hashCode() == arguments[0].hashCode() : method.invoke(real);
            }
            if (stalled && (name.equals("isConnected") || name.equals("signalOnProgress"))) {
                linkStalled.countDown();
                return false;
            }
            if (type == Acceptor.class && failAccepts && name.equals("accept")) {
                throw new BraidException("accept " + failedAccepts.incrementAndGet() + " found no descriptor");
            }
            if (type == Acceptor.class && failAccepts && name.equals("signalOnProgress")) {
                ((Wakeup) arguments[0]).signal();
            }
            Object result;
            try {
                result = method.invoke(real, arguments);
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
            delays.pause();
            if (result instanceof Channel channel) {
                return wrap(Channel.class, channel, stallNewLinks && type == Engine.class);
            }
            return result instanceof Acceptor acceptor ? wrap(Acceptor.class, acceptor, false) : result;
        };
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
    }
}
