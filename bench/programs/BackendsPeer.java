import io.braid.Address;
import io.braid.Link;
import io.braid.Listener;
import io.braid.Request;
import io.braid.Transport;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;

/**
 * One of the two processes of bench/backends. It works as ucx_perftest's tag_bw and tag_lat do: one page-aligned
 * buffer a side, 32 messages in flight, and half of the median round trip.
 */
final class BackendsPeer {
    private static final int MESSAGE_BYTES = 1 << 20;
    private static final int PAGE_BYTES = 4096;
    private static final int IN_FLIGHT = 32;
    private static final byte LAST = 1;

    private final Link out;
    private final Link in;
    private final ByteBuffer bulk = ByteBuffer.allocateDirect(MESSAGE_BYTES + PAGE_BYTES)
            .alignedSlice(PAGE_BYTES)
            .slice(0, MESSAGE_BYTES);
    private final ByteBuffer ping = ByteBuffer.allocateDirect(8);
    private final ByteBuffer pong = ByteBuffer.allocateDirect(8);

    private BackendsPeer(Link out, Link in) {
        this.out = out;
        this.in = in;
    }

    /** Arguments: the rank, a folder for the addresses, and the seconds of each measurement. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        int rank = Integer.parseInt(arguments[0]);
        Path folder = Path.of(arguments[1]);
        long lengthNs = (long) (Double.parseDouble(arguments[2]) * 1e9);
        try (Transport transport = Transport.open();
                Listener listener = transport.listen()) {
            Path draft = Files.writeString(folder.resolve(rank + ".new"), listener.address().toText());
            Files.move(draft, folder.resolve("" + rank));
            Path other = folder.resolve("" + (1 - rank));
            while (!Files.exists(other)) {
                Thread.sleep(10);
            }
            Link out = transport.connect(Address.fromText(Files.readString(other)));
            BackendsPeer peer = new BackendsPeer(out, listener.accept(Duration.ofMinutes(1)));
            // Only the last pass counts; the others warm the compiler up.
            for (int pass = 0; pass < 4; pass++) {
                if (rank == 0) {
                    System.out.println(peer.stream(lengthNs) + " " + peer.bounce(lengthNs));
                } else {
                    peer.drain();
                    peer.echo();
                }
            }
        }
    }

    private static long finish(Request request) {
        while (!request.poll()) {
            Thread.onSpinWait();
        }
        return request.size();
    }

    /** Returns GB/s, up to the receiver's word that all has arrived. */
    private double stream(long lengthNs) {
        Request[] window = new Request[IN_FLIGHT];
        long startNs = System.nanoTime();
        long count = 0;
        for (; System.nanoTime() - startNs < lengthNs; count++) {
            int slot = (int) (count % IN_FLIGHT);
            if (window[slot] != null) {
                finish(window[slot]);
            }
            window[slot] = out.send(bulk);
        }
        // An empty message for each receive that the other side has open.
        for (int i = 0; i < IN_FLIGHT; i++) {
            window[i] = out.send(bulk.slice(0, 0));
        }
        finish(window[IN_FLIGHT - 1]);
        finish(in.receive(pong));
        if (pong.getLong(0) != count * MESSAGE_BYTES) {
            throw new IllegalStateException(pong.getLong(0) + " bytes arrived of " + count * MESSAGE_BYTES);
        }
        return (double) count * MESSAGE_BYTES / (System.nanoTime() - startNs);
    }

    private void drain() {
        Request[] window = new Request[IN_FLIGHT];
        Arrays.setAll(window, i -> in.receive(bulk));
        long bytes = 0;
        for (int slot = 0; finish(window[slot]) > 0; slot = (slot + 1) % IN_FLIGHT) {
            bytes += window[slot].size();
            window[slot] = in.receive(bulk);
        }
        Arrays.stream(window).forEach(BackendsPeer::finish);
        finish(out.send(pong.putLong(0, bytes)));
    }

    /** Returns microseconds one way. */
    private double bounce(long lengthNs) {
        long[] recentNs = new long[1 << 16];
        long startNs = System.nanoTime();
        long count = 0;
        for (boolean last = false; !last; count++) {
            long sentNs = System.nanoTime();
            last = sentNs - startNs > lengthNs;
            Request answer = in.receive(pong);
            finish(out.send(ping.put(0, last ? LAST : 0)));
            finish(answer);
            recentNs[(int) (count % recentNs.length)] = System.nanoTime() - sentNs;
        }
        int kept = (int) Math.min(count, recentNs.length);
        Arrays.sort(recentNs, 0, kept);
        return recentNs[kept / 2] / 2e3;
    }

    private void echo() {
        do {
            finish(in.receive(ping));
            finish(out.send(ping));
        } while (ping.get(0) != LAST);
    }
}
