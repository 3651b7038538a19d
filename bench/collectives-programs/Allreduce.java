import io.braid.collective.Communicator;
import io.braid.collective.DataType;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/**
 * Times a float32 sum in place on two ranks, in the same way as measure.h. Usage: direct|array SECONDS BYTES...
 *
 * <p>Rank 0 prints "BYTES SECONDS_PER_CALL GROWTH_BYTES" for each size. The last is how much the resident memory grew
 * during the first call, which is where scratch memory shows.
 */
public final class Allreduce {
    private Allreduce() {}

    public static void main(String[] arguments) throws IOException {
        double seconds = Double.parseDouble(arguments[1]);
        try (Communicator world = Communicator.fromEnvironment()) {
            for (int i = 2; i < arguments.length; i++) {
                measure(world, arguments[0].equals("direct"), Integer.parseInt(arguments[i]), seconds);
            }
        }
    }

    private static void measure(Communicator world, boolean direct, int sizeBytes, double seconds) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocateDirect(direct ? sizeBytes : 0).order(ByteOrder.nativeOrder());
        FloatBuffer data = direct ? bytes.asFloatBuffer() : FloatBuffer.allocate(sizeBytes / Float.BYTES);
        Tensor tensor = direct ? Tensor.of(bytes, DataType.FLOAT32) : Tensor.of(data.array());
        for (int i = 0; i < data.limit(); i++) {
            data.put(i, i % 1000 + world.rank());
        }
        long residentBefore = residentBytes();
        world.allReduce(tensor, ReduceOp.SUM);
        long growthBytes = residentBytes() - residentBefore;
        for (int i = 0; i < data.limit(); i++) {
            if (data.get(i) != 2 * (i % 1000) + 1) {
                throw new AssertionError("element " + i + " of " + data.limit() + " is wrong");
            }
            data.put(i, 0);
        }
        long calls = 1;
        double last = timed(world, tensor, calls);
        for (double warmed = last; warmed < seconds; warmed += last) {
            calls *= last < seconds / 8 ? 2 : 1;
            last = timed(world, tensor, calls);
        }
        calls = Math.max(2, (long) (calls * seconds / last));
        double each = timed(world, tensor, calls) / calls;
        if (world.rank() == 0) {
            System.out.printf(Locale.ROOT, "%d %.9f %d%n", sizeBytes, each, growthBytes);
        }
    }

    /** Rank 0's time for some calls, known to both ranks, so that they make the same decisions. */
    private static double timed(Communicator world, Tensor tensor, long calls) {
        long startNs = System.nanoTime();
        for (long i = 0; i < calls; i++) {
            world.allReduce(tensor, ReduceOp.SUM);
        }
        float[] agreed = {world.rank() == 0 ? (System.nanoTime() - startNs) / 1e9f : 0};
        world.allReduce(agreed, ReduceOp.SUM);
        return agreed[0];
    }

    private static long residentBytes() throws IOException {
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith("RssAnon:")) {
                return 1024 * Long.parseLong(line.replaceAll("[^0-9]", ""));
            }
        }
        throw new IOException("/proc/self/status has no RssAnon");
    }
}
