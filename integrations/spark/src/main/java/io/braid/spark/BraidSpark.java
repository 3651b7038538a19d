package io.braid.spark;

import io.braid.Settings;
import io.braid.UsageException;
import io.braid.collective.Communicator;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.BarrierTaskInfo;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import scala.Function1;
import scala.Tuple2;
import scala.collection.Iterator;

/** Makes a group of the tasks of a barrier stage. A task's rank is its partition's index. */
public final class BraidSpark {
    private BraidSpark() {}

    /** As {@link #run(JavaRDD, Map, RankFunction)}, with the settings in each executor's environment. */
    public static <T, R> List<R> run(JavaRDD<T> data, RankFunction<T, R> function) {
        return run(data, Map.of(), function);
    }

    /**
     * Runs {@code function} on all partitions at once, and returns the results in the order of the ranks. Each
     * partition needs a task slot. If a task fails or is killed, Spark runs them all again.
     *
     * @param settings values by variable name, which override the executors' environment
     * @throws UsageException if a setting is not allowed, before any task starts
     */
    public static <T, R> List<R> run(JavaRDD<T> data, Map<String, String> settings, RankFunction<T, R> function) {
        Map<String, String> checked =
                new HashMap<>(override(Settings.defaults(), settings).toMap());
        // The driver's own TLS files need not be the executors'.
        checked.keySet().retainAll(settings.keySet());
        return barrier(data)
                .mapPartitionsToPair(partition -> {
                    Communicator world = join(override(Settings.fromEnvironment(), checked));
                    return List.of(new Tuple2<>(world.rank(), function.call(world, partition)))
                            .iterator();
                })
                // Spark never retries a barrier stage that is its job's last, so a shuffle follows it.
                .partitionBy(new HashPartitioner(data.getNumPartitions()))
                .values()
                .collect();
    }

    /** As {@link #join(Settings)}, with the settings in the executor's environment. */
    public static Communicator join() {
        return join(Settings.fromEnvironment());
    }

    /**
     * Forms the group from within a barrier task; every task of the stage must call it. The group is closed when the
     * task ends or is killed. Unless the settings name interfaces, it uses the one that has the executor's address.
     *
     * @throws UsageException outside a barrier task
     */
    public static Communicator join(Settings settings) {
        if (!(TaskContext.get() instanceof BarrierTaskContext task)) {
            throw new UsageException("BraidSpark.join needs the thread of a barrier task; call it in"
                    + " rdd.barrier().mapPartitions(...), or use BraidSpark.run");
        }
        BarrierTaskInfo[] tasks = task.getTaskInfos();
        int rank = task.partitionId();
        Communicator world = Communicator.form(
                rank,
                tasks.length,
                mine -> List.of(task.allGather(mine)),
                ExecutorInterface.chosenIn(settings, tasks[rank].address()));
        TaskKillMonitor.closeWith(task, world);
        return world;
    }

    private static Settings override(Settings settings, Map<String, String> overrides) {
        Settings result = settings;
        for (Map.Entry<String, String> setting : overrides.entrySet()) {
            result = result.with(setting.getKey(), setting.getValue());
        }
        return result;
    }

    /** Spark has barriers only in its Scala API, but one barrier RDD makes its whole stage a barrier stage. */
    private static <T> JavaRDD<T> barrier(JavaRDD<T> data) {
        Function1<Iterator<T>, Iterator<T>> unchanged =
                (Function1<Iterator<T>, Iterator<T>> & Serializable) partition -> partition;
        return data.rdd()
                .barrier()
                .mapPartitions(unchanged, false, data.classTag())
                .toJavaRDD();
    }
}
