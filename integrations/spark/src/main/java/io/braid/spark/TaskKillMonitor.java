package io.braid.spark;

import io.braid.collective.Communicator;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;

/**
 * Ties a group's life to a task's. By default Spark kills a task by raising a flag, with no interrupt and no callback,
 * so a rank that waits in a collective would keep its slot and its sockets. A thread watches that flag.
 */
final class TaskWatch implements TaskCompletionListener {
    private static final long POLL_NS = TimeUnit.MILLISECONDS.toNanos(100);

    private final TaskContext task;
    private final Communicator world;
    private final Thread watcher;
    private volatile boolean completed;

    private TaskWatch(TaskContext task, Communicator world) {
        this.task = task;
        this.world = world;
        watcher = new Thread(this::watch, "braid-task-watch-" + task.taskAttemptId());
        watcher.setDaemon(true);
    }

    static void closeWith(TaskContext task, Communicator world) {
        TaskWatch watch = new TaskWatch(task, world);
        task.addTaskCompletionListener(watch);
        watch.watcher.start();
    }

    @Override
    public void onTaskCompletion(TaskContext ended) {
        completed = true;
        LockSupport.unpark(watcher);
        world.close();
    }

    private void watch() {
        while (!completed) {
            if (task.isInterrupted()) {
                world.close();
                return;
            }
            LockSupport.parkNanos(POLL_NS);
        }
    }
}
