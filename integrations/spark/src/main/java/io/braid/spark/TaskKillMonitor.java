package io.braid.spark;

import io.braid.collective.Communicator;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;

/**
 * Ties a group's life to a task's. By default Spark kills a task by raising a flag, with no interrupt and no callback,
 * so a rank that waits in a collective would keep its slot and its sockets. A thread polls that flag.
 */
final class TaskKillMonitor implements TaskCompletionListener {
    private static final long POLL_NS = TimeUnit.MILLISECONDS.toNanos(100);

    private final TaskContext task;
    private final Communicator world;
    private final Thread thread;
    private volatile boolean completed;

    private TaskKillMonitor(TaskContext task, Communicator world) {
        this.task = task;
        this.world = world;
        thread = new Thread(this::pollKillFlag, "braid-task-monitor-" + task.taskAttemptId());
        thread.setDaemon(true);
    }

    static void closeWith(TaskContext task, Communicator world) {
        TaskKillMonitor monitor = new TaskKillMonitor(task, world);
        task.addTaskCompletionListener(monitor);
        monitor.thread.start();
    }

    @Override
    public void onTaskCompletion(TaskContext ended) {
        completed = true;
        LockSupport.unpark(thread);
        world.close();
    }

    private void pollKillFlag() {
        while (!completed) {
            if (task.isInterrupted()) {
                world.close();
                return;
            }
            LockSupport.parkNanos(POLL_NS);
        }
    }
}
