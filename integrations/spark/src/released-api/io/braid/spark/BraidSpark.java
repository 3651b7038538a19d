package io.braid.spark;

import io.braid.Settings;
import io.braid.collective.Communicator;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.JavaRDD;

public final class BraidSpark {
    private BraidSpark() {}
    public static <T, R> List<R> run(JavaRDD<T> a, RankFunction<T, R> b) { throw null; }
    public static <T, R> List<R> run(JavaRDD<T> a, Map<String, String> b, RankFunction<T, R> c) { throw null; }
    public static Communicator join() { throw null; }
    public static Communicator join(Settings a) { throw null; }
}
