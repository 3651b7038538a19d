package io.braid.testing;

import io.braid.internal.Engines;
import io.braid.internal.config.Config;
import io.braid.internal.reduction.ReductionServer;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.FixedAddressEngine;
import io.braid.internal.spi.FixedAddressEngine.LinkPair;
import io.braid.internal.spi.FixedAddressEngine.PairListener;
import io.braid.internal.spi.StatsSink;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;

/** A real reduction server in this JVM, which can die after it has given some results to all ranks but one. */
public final class TestServer implements AutoCloseable {
    public static final String SECRET = "the job's secret";

    public final String address;
    public final ReductionServer server;

    private final FixedAddressEngine engine;
    private final AtomicInteger sendsLeft = new AtomicInteger(Integer.MAX_VALUE);
    private final AtomicReference<Channel> starved = new AtomicReference<>();

    public TestServer(ReductionServer.Limits limits) throws IOException {
        this(limits, Map.of("BRAID_JOB_SECRET", SECRET));
    }

    public TestServer(ReductionServer.Limits limits, Map<String, String> variables) throws IOException {
        Config config = ReductionServer.engineConfig(Config.of(variables));
        engine = Engines.openForFixedAddresses(config);
        int port = Ranks.freePort();
        address = "127.0.0.1:" + port;
        FixedAddressEngine faulty = mapping(
                FixedAddressEngine.class,
                engine,
                listener -> mapping(
                        PairListener.class,
                        (PairListener) listener,
                        pair -> pair instanceof LinkPair links
                                ? new LinkPair(starvable(links.out()), links.in())
                                : pair));
        server = ReductionServer.start(
                faulty, new InetSocketAddress(InetAddress.getLoopbackAddress(), port), config, limits);
    }

    /** The rank that is due the message after these gets nothing more, and a little later the server is gone. */
    public void dieAfter(int sends) {
        sendsLeft.set(sends);
    }

    public StatsSink.Totals totals() {
        StatsSink.Totals copy = new StatsSink.Totals();
        engine.report(new StatsSink() {
            @Override
            public void totals(Totals totals) {
                copy.copyFrom(totals);
            }

            @Override
            public void link(LinkStats link) {}

            @Override
            public void stream(StreamStats stream) {}
        });
        return copy;
    }

    @Override
    public void close() {
        server.close();
        engine.close();
    }

    private Channel starvable(Channel out) {
        return proxy(Channel.class, (name, call) -> {
            if (name.equals("post") && sendsLeft.getAndDecrement() == 0) {
                starved.set(out);
                CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS).execute(engine::close);
            }
            return name.equals("post") && starved.get() == out ? null : call.on(out);
        });
    }

    private interface Call {
        Object on(Object target) throws Throwable;
    }

    private interface Handler {
        Object handle(String name, Call call) throws Throwable;
    }

    private static <T> T mapping(Class<T> type, T target, UnaryOperator<Object> result) {
        return proxy(type, (name, call) -> result.apply(call.on(target)));
    }

    private static <T> T proxy(Class<T> type, Handler handler) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (self, method, arguments) -> handler.handle(method.getName(), target -> {
                    try {
                        return method.invoke(target, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                })));
    }
}
