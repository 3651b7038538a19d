package io.braid.internal.util;

import java.lang.System.Logger.Level;
import org.agrona.ErrorHandler;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.AgentInvoker;
import org.agrona.concurrent.AgentTerminationException;
import org.agrona.concurrent.IdleStrategy;

/**
 * A daemon thread that runs an Agrona agent, under the agent's role name. Agrona's own runner ends its thread on any
 * interrupt and cannot wake it to stop; a library's thread must outlive its host's stray interrupts, and sleeps on a
 * {@link Wakeup}.
 */
public final class AgentThread implements Runnable, ErrorHandler {
    private final Agent agent;
    private final IdleStrategy idle;
    private final Wakeup wakeup;
    private final Thread thread;
    private volatile boolean stopped;

    /** @param wakeup what {@code idle} sleeps on */
    public AgentThread(Agent agent, IdleStrategy idle, Wakeup wakeup) {
        this.agent = agent;
        this.idle = idle;
        this.wakeup = wakeup;
        this.thread = Threads.daemon(agent.roleName(), this);
    }

    public void start() {
        thread.start();
    }

    /** Returns once the agent's {@link Agent#onClose} has run on its thread, or at once if that never started. */
    public void stop() {
        stopped = true;
        wakeup.signal();
        Threads.join(thread);
    }

    @Override
    public void run() {
        NativeHooks.current().onThreadAwake();
        try (AgentInvoker invoker = new AgentInvoker(this, null, agent)) {
            invoker.start();
            while (!stopped && invoker.isRunning()) {
                // A stray flag would keep the thread from sleeping.
                Thread.interrupted();
                int workCount = invoker.invoke();
                if (invoker.isRunning()) {
                    idle.idle(workCount);
                }
            }
        }
    }

    @Override
    public void onError(Throwable cause) {
        if (!(cause instanceof AgentTerminationException)) {
            Log.once(Level.WARNING, "the thread " + agent.roleName() + " met " + Exceptions.withOrigin(cause));
        }
    }
}
