package io.braid.internal.cli.stat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.braid.BraidException;
import io.braid.UsageException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.config.syntax.Text;
import io.braid.internal.util.Threads;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/** Serves {@code /metrics} over HTTP for as long as the process lives. */
final class MetricsServer {
    private static final int THREADS = 4;
    private static final String TIMEOUT_SECONDS = "10";
    private static final String MAX_CONNECTIONS = "64";

    private final Supplier<String> metrics;

    private MetricsServer(Supplier<String> metrics) {
        this.metrics = metrics;
    }

    /** A port alone is one on loopback. */
    static HostPort parseAddress(String text) {
        String given = Text.clean(text);
        HostPort address = HostPort.tryParse(given.matches("[0-9]+") ? "127.0.0.1:" + given : given);
        if (address == null) {
            throw new UsageException("--listen " + Text.shown(text) + " is not allowed: use a port from 1 to "
                    + HostPort.MAX_PORT + " for loopback, HOST:PORT, or 0.0.0.0:PORT for every interface");
        }
        return address;
    }

    static void start(HostPort address, Supplier<String> metrics) {
        // The JDK's server has no other way to set these, and without them a few silent clients would block it.
        System.setProperty("sun.net.httpserver.maxReqTime", TIMEOUT_SECONDS);
        System.setProperty("sun.net.httpserver.maxRspTime", TIMEOUT_SECONDS);
        System.setProperty("jdk.httpserver.maxConnections", MAX_CONNECTIONS);
        try {
            HttpServer server = HttpServer.create(new InetSocketAddress(address.host(), address.port()), 0);
            server.createContext("/", new MetricsServer(metrics)::answer);
            server.setExecutor(Executors.newFixedThreadPool(THREADS, work -> Threads.daemon("braid-metrics", work)));
            server.start();
        } catch (IOException e) {
            throw new BraidException(
                    "cannot listen on " + address + " (" + e.getMessage()
                            + "): give --listen a free port and an address of this host",
                    e);
        }
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            if (!exchange.getRequestURI().getPath().equals("/metrics")) {
                send(exchange, HttpURLConnection.HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
            } else if (exchange.getRequestMethod().equals("GET")) {
                send(exchange, HttpURLConnection.HTTP_OK, scrape());
            } else {
                exchange.getResponseHeaders().set("Allow", "GET");
                exchange.sendResponseHeaders(HttpURLConnection.HTTP_BAD_METHOD, -1);
            }
        }
    }

    /** One at a time, which bounds the memory that copies of the files take. */
    private synchronized String scrape() {
        return metrics.get();
    }

    private static void send(HttpExchange exchange, int status, String text) throws IOException {
        byte[] body = text.getBytes(StandardCharsets.UTF_8);
        exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
        exchange.sendResponseHeaders(status, body.length);
        exchange.getResponseBody().write(body);
    }
}
