package io.braid.internal.tcp.socket;

import io.netty.channel.DefaultSelectStrategyFactory;
import io.netty.channel.IoEvent;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoRegistration;
import io.netty.channel.epoll.EpollIoHandle;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollIoOps;
import io.netty.channel.unix.FileDescriptor;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.io.IOException;

/** Netty's epoll handler, driven by Braid's own loop so that the loop decides when to spin. */
final class EpollPoller implements Poller, IoHandlerContext, ThreadAwareExecutor {
    private static final int MAX_EVENTS = 256;

    /**
     * EPOLLONESHOT alone: errors cannot be masked, but so they wake the loop once at most. Netty's own NONE would take
     * the socket out of the epoll set for good.
     */
    private static final EpollIoOps SILENT = EpollIoOps.valueOf(1 << 30);

    private final EventLoop loop;
    private final IoHandler handler;
    private long deadlineNs;

    EpollPoller(EventLoop loop) throws IOException {
        this.loop = loop;
        try {
            handler = EpollIoHandler.newFactory(MAX_EVENTS, DefaultSelectStrategyFactory.INSTANCE)
                    .newHandler(this);
        } catch (RuntimeException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    @Override
    public Registration register(TcpSocket socket, EventLoop.Handler target) throws IOException {
        Handle handle = new Handle((EpollSocket) socket, target);
        IoRegistration registration;
        try {
            registration = handler.register(handle);
        } catch (Exception e) {
            throw new IOException(e.getMessage(), e);
        }
        return new Registration() {
            private EpollIoOps current = EpollIoOps.NONE;

            @Override
            public void interest(boolean read, boolean write) {
                int events = (read ? EpollIoOps.EPOLLIN.value() : 0) | (write ? EpollIoOps.EPOLLOUT.value() : 0);
                EpollIoOps wanted = events == 0 ? SILENT : EpollIoOps.valueOf(events);
                if (wanted.value() != current.value()) {
                    current = wanted;
                    registration.submit(wanted);
                }
            }

            @Override
            public void cancel() {
                registration.cancel();
            }
        };
    }

    @Override
    public void poll(long untilNs) {
        deadlineNs = untilNs;
        handler.run(this);
    }

    @Override
    public void wakeUp() {
        handler.wakeup();
    }

    @Override
    public void close() {
        handler.destroy();
    }

    @Override
    public boolean canBlock() {
        return loop.maySleep();
    }

    @Override
    public long delayNanos(long nowNs) {
        // Netty reads a delay of 0 as "do not wait, and keep the timer as it is".
        return Math.max(1, deadlineNs - nowNs);
    }

    @Override
    public long deadlineNanos() {
        return deadlineNs;
    }

    @Override
    public boolean isExecutorThread(Thread thread) {
        return loop.runsOn(thread);
    }

    @Override
    public void execute(Runnable task) {
        loop.execute(task);
    }

    private final class Handle implements EpollIoHandle {
        private final EpollSocket socket;
        private final EventLoop.Handler target;

        Handle(EpollSocket socket, EventLoop.Handler target) {
            this.socket = socket;
            this.target = target;
        }

        @Override
        public FileDescriptor fd() {
            return socket;
        }

        @Override
        public void handle(IoRegistration registration, IoEvent event) {
            loop.announceAwake();
            loop.schedule(target);
        }

        @Override
        public void close() {
            socket.close(true);
        }
    }
}
