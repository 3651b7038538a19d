import io.braid.collective.Communicator;
import io.braid.collective.ReduceOp;
import io.braid.collective.Tensor;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * Times a float32 sum of noise in place, as warm_allreduce.h does. Usage: direct|array SECONDS BYTES...
 *
 * <p>Rank 0 prints "BYTES SECONDS_PER_CALL GROWTH_BYTES" for each size. The last is how much native memory the first call
 * took: its scratch memory, and the buffers of the streams that it opened.
 */
public final class WarmAllreduce {
    private static final double COMPILE_SECONDS = Double.parseDouble(System.getProperty("compile.seconds", "0"));

    private record Sum(Tensor tensor, Noise noise) {
        static Sum of(Communicator world, FloatBuffer data) {
            return new Sum(Tensor.of(data), new Noise(data, world.size()));
        }
    }

    private WarmAllreduce() {}

    public static void main(String[] arguments) throws JMException {
        double seconds = Double.parseDouble(arguments[1]);
        try (Communicator world = Communicator.fromEnvironment()) {
            for (int i = 2; i < arguments.length; i++) {
                measure(world, arguments[0].equals("direct"), Integer.parseInt(arguments[i]), seconds, i == 2);
            }
        }
    }

    private static void measure(Communicator world, boolean direct, int sizeBytes, double seconds, boolean first)
            throws JMException {
        FloatBuffer data = allocate(direct, sizeBytes);
        for (int i = 0; i < data.limit(); i++) {
            data.put(i, i % 1000 + world.rank());
        }
        long nativeBefore = nativeBytes();
        world.allReduce(Tensor.of(data), ReduceOp.SUM);
        long growthBytes = nativeBytes() - nativeBefore;
        for (int i = 0; i < data.limit(); i++) {
            if (data.get(i) != world.size() * (i % 1000) + world.size() * (world.size() - 1) / 2) {
                throw new AssertionError("element " + i + " of " + data.limit() + " is wrong");
            }
        }
        Sum sum = Sum.of(world, data);
        if (first && COMPILE_SECONDS > 0) {
            compile(world, direct);
        }
        long calls = 1;
        double last = timed(world, sum, calls);
        for (double warmed = last; warmed < seconds; warmed += last) {
            calls *= last < seconds / 8 ? 2 : 1;
            last = timed(world, sum, calls);
        }
        calls = Math.max(2, (long) (calls * seconds / last));
        double each = timed(world, sum, calls) / calls;
        if (world.rank() == 0) {
            System.out.printf(Locale.ROOT, "%d %.9f %d%n", sizeBytes, each, growthBytes);
        }
    }

    /** Gives the JIT its time. With a rank on every core, it has to take that from the ranks. */
    private static void compile(Communicator world, boolean direct) {
        Sum small = Sum.of(world, allocate(direct, 8));
        Sum medium = Sum.of(world, allocate(direct, 1 << 20));
        Sum large = Sum.of(world, allocate(direct, 8 << 20));
        for (double spent = 0; spent < COMPILE_SECONDS; ) {
            spent += timed(world, small, 1000) + timed(world, medium, 50) + timed(world, large, 2);
        }
    }

    private static FloatBuffer allocate(boolean direct, int sizeBytes) {
        return direct
                ? ByteBuffer.allocateDirect(sizeBytes).order(ByteOrder.nativeOrder()).asFloatBuffer()
                : FloatBuffer.allocate(sizeBytes / Float.BYTES);
    }

    /** Rank 0's time for some calls, known to all ranks, so that they make the same decisions. */
    private static double timed(Communicator world, Sum sum, long calls) {
        long startNs = System.nanoTime();
        for (long i = 0; i < calls; i++) {
            sum.noise.beforeSum();
            world.allReduce(sum.tensor, ReduceOp.SUM);
        }
        float[] agreed = {world.rank() == 0 ? (System.nanoTime() - startNs) / 1e9f : 0};
        world.allReduce(agreed, ReduceOp.SUM);
        return agreed[0];
    }

    /** What Java code has allocated off the heap, which the JVM tracks under "Other"; 0 if it does not track. */
    private static long nativeBytes() throws JMException {
        if (!ManagementFactory.getRuntimeMXBean().getInputArguments().contains("-XX:NativeMemoryTracking=summary")) {
            return 0;
        }
        Object summary = ManagementFactory.getPlatformMBeanServer()
                .invoke(
                        new ObjectName("com.sun.management:type=DiagnosticCommand"),
                        "vmNativeMemory",
                        new Object[] {new String[] {"summary"}},
                        new String[] {String[].class.getName()});
        Matcher other = Pattern.compile("Other \\(reserved=([0-9]+)KB").matcher(summary.toString());
        if (!other.find()) {
            throw new JMException("no category Other in " + summary);
        }
        return 1024 * Long.parseLong(other.group(1));
    }
}
