import io.braid.collective.Communicator;
import io.braid.collective.ReduceOp;
import java.nio.FloatBuffer;

/**
 * Times a sum of a float[] of noise in place from the first call, in the same way as mpi_cold_allreduce.cc. Usage:
 * intervals BYTES COUNT MILLISECONDS
 *
 * <p>Interval i ends with the first call that starts i * MILLISECONDS after the start or later, counting from 1. Rank 0
 * prints "CALLS NANOSECONDS" for each, and only at the end, as formatting would give the JIT other work.
 */
public final class ColdAllreduce {
    private ColdAllreduce() {}

    public static void main(String[] arguments) {
        float[] data = new float[Integer.parseInt(arguments[1]) / Float.BYTES];
        Noise noise = new Noise(FloatBuffer.wrap(data), 2);
        long[] calls = new long[Integer.parseInt(arguments[2])];
        long[] nanoseconds = new long[calls.length];
        long intervalNs = Long.parseLong(arguments[3]) * 1_000_000;
        try (Communicator world = Communicator.fromEnvironment()) {
            int rank = world.rank();
            world.barrier();
            long startNs = System.nanoTime();
            long lastNs = startNs;
            for (int interval = 0; interval < calls.length; interval++) {
                // The first element carries rank 0's decision to end the interval.
                do {
                    noise.beforeSum();
                    data[0] = rank == 0 && System.nanoTime() - startNs >= (interval + 1) * intervalNs ? 1 : 0;
                    data[data.length - 1] = rank + 1;
                    world.allReduce(data, ReduceOp.SUM);
                    if (data[data.length - 1] != 3) {
                        throw new AssertionError("1 + 2 came out as " + data[data.length - 1]);
                    }
                    calls[interval]++;
                } while (data[0] == 0);
                nanoseconds[interval] = System.nanoTime() - lastNs;
                lastNs += nanoseconds[interval];
            }
            for (int interval = 0; rank == 0 && interval < calls.length; interval++) {
                System.out.println(calls[interval] + " " + nanoseconds[interval]);
            }
        }
    }
}
