package io.braid.internal.cli.stat;

import io.braid.UsageException;
import io.braid.internal.config.syntax.HostPort;
import io.braid.internal.config.syntax.Text;
import io.braid.internal.util.Exceptions;
import io.braid.internal.util.Log;
import io.braid.internal.util.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Reads the metrics that {@code braid stat --listen} serves on other nodes. */
final class Exporters {
    private static final int DEFAULT_PORT = 9477;
    private static final int TIMEOUT_MS = 5_000;
    private static final int MAX_BYTES = 64 << 20;
    private static final int THREADS = 32;

    private final List<HostPort> addresses;
    private final ExecutorService readers =
            Executors.newFixedThreadPool(THREADS, work -> Threads.daemon("braid-scrape", work));

    /** What they gave, and a line for each that gave nothing. */
    record Reading(List<Sample> samples, List<String> failures) {}

    Exporters(List<String> given) {
        addresses = given.stream().map(Exporters::parseAddress).distinct().toList();
    }

    private static HostPort parseAddress(String text) {
        String place = Text.clean(text).replaceAll("^http://|/(metrics)?$", "");
        HostPort address = HostPort.tryParse(place.matches(".*:[0-9]+") ? place : place + ":" + DEFAULT_PORT);
        if (address == null || place.matches("[0-9]+|.*/.*")) {
            throw new UsageException("--from " + Text.shown(text)
                    + " is not allowed: use HOST or HOST:PORT, where 'braid stat --listen' runs, with commas between");
        }
        return address;
    }

    Reading read() throws InterruptedException {
        List<Future<List<Sample>>> answers = addresses.stream()
                .map(address -> readers.submit(() -> scrape(address)))
                .toList();
        Reading reading = new Reading(new ArrayList<>(), new ArrayList<>());
        for (int i = 0; i < answers.size(); i++) {
            try {
                reading.samples.addAll(answers.get(i).get());
            } catch (ExecutionException e) {
                String reason = e.getCause() instanceof UnknownHostException
                        ? "the name does not resolve"
                        : Exceptions.reason(e.getCause() instanceof Exception cause ? cause : e);
                reading.failures.add(addresses.get(i) + " is left out (" + Log.printable(reason)
                        + "): run 'braid stat --listen 0.0.0.0:"
                        + addresses.get(i).port() + "' there.");
            }
        }
        return reading;
    }

    private static List<Sample> scrape(HostPort address) throws IOException {
        HttpURLConnection connection = (HttpURLConnection)
                URI.create("http://" + address + "/metrics").toURL().openConnection(Proxy.NO_PROXY);
        connection.setInstanceFollowRedirects(false);
        connection.setConnectTimeout(TIMEOUT_MS);
        connection.setReadTimeout(TIMEOUT_MS);
        if (connection.getResponseCode() != HttpURLConnection.HTTP_OK) {
            throw new IOException("it answers with HTTP status " + connection.getResponseCode());
        }
        try (InputStream body = connection.getInputStream()) {
            byte[] text = body.readNBytes(MAX_BYTES);
            if (body.read() >= 0) {
                throw new IOException("it sends more than " + (MAX_BYTES >> 20) + " MiB");
            }
            List<Sample> samples = Sample.parse(address.host(), new String(text, StandardCharsets.UTF_8));
            if (samples.isEmpty()) {
                throw new IOException("it has no metrics of Braid's");
            }
            return samples;
        }
    }
}
