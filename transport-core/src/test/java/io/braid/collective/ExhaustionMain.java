package io.braid.collective;

import io.braid.BraidException;
import io.braid.testing.Ranks;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** A process that uses up its threads or its heap, for {@link BorrowedMemoryTest}. */
final class ExhaustionMain {
    private static volatile boolean receiveThrew;
    private static Object @Nullable [] ballast;

    private ExhaustionMain() {}

    public static void main(String[] arguments) throws InterruptedException {
        try (Communicator world = Communicator.form(0, 1, List::of, Ranks.on("epoll"))) {
            if (arguments[0].equals("threads")) {
                startWithoutThreads(world);
            } else {
                interruptWithoutHeap(world);
            }
        }
    }

    private static void startWithoutThreads(Communicator world) throws InterruptedException {
        Tensor input = Tensor.of(new float[] {1});
        float[] output = {0};
        Semaphore end = new Semaphore(0);
        List<Thread> threads = new ArrayList<>();
        try {
            while (threads.size() < 1000) {
                Thread thread = new Thread(end::acquireUninterruptibly);
                thread.setDaemon(true);
                thread.start();
                threads.add(thread);
            }
        } catch (OutOfMemoryError full) {
            try {
                world.allReduceAsync(input, Tensor.of(output), ReduceOp.SUM).await();
            } catch (BraidException e) {
                System.out.println(e.getMessage());
            }
        }
        world.barrier();
        System.out.println("output after the refusal: " + output[0]);
        end.release(threads.size());
        for (Thread thread : threads) {
            thread.join();
        }
        world.allReduceAsync(input, Tensor.of(output), ReduceOp.SUM).await();
        System.out.println("output at last: " + output[0]);
    }

    private static void interruptWithoutHeap(Communicator world) throws InterruptedException {
        Tensor sent = Tensor.of(new byte[] {1});
        ByteBuffer buffer = ByteBuffer.allocateDirect(1);
        Tensor received = Tensor.of(buffer, DataType.INT8);
        Operation opening = world.receiveAsync(sent, 0);
        world.send(Tensor.of(new byte[] {1}), 0);
        opening.await();
        Thread receiver = new Thread(() -> {
            try {
                world.receive(received, 0);
            } catch (BraidException | OutOfMemoryError e) {
                receiveThrew = true;
            }
        });
        receiver.start();
        while (receiver.getState() != Thread.State.TIMED_WAITING) {
            Thread.sleep(1);
        }
        fillHeapAndInterrupt(receiver);
        System.out.println(receiveThrew ? "the receive threw" : "the receive returned");
        try {
            world.send(sent, 0);
            world.barrier();
        } catch (BraidException e) {
            System.out.println("the group has ended: " + e.getMessage());
        }
        System.out.println("the buffer holds " + buffer.get(0));
    }

    private static void fillHeapAndInterrupt(Thread receiver) throws InterruptedException {
        // Linking a call may allocate, so each is made once while there is room.
        Thread unstarted = new Thread(() -> {});
        unstarted.interrupt();
        unstarted.join();
        for (int length = 1 << 16; length > 0; ) {
            try {
                Object[] next = new Object[length];
                next[0] = ballast;
                ballast = next;
            } catch (OutOfMemoryError full) {
                length /= 16;
            }
        }
        receiver.interrupt();
        receiver.join();
        ballast = null;
    }
}
