package io.braid.internal.ucx;

import io.braid.internal.bridge.path.DataPathFactory;
import io.braid.internal.os.SystemRandom;
import io.braid.internal.util.Memory;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Tagged sends and receives on one worker, which this owns. Remembers the first failure in place of throwing it.
 *
 * <p>A worker takes messages from whoever reaches it. So its receives match only tags that hold its random <i>key</i>,
 * which the admitted peer learns with its address.
 *
 * <pre>
 * tag      | kind (bit 63) | the key of the worker that it goes to (62-25) | value (24-0) |
 * address  | the worker's address | key, in its place in a tag (8) |
 * </pre>
 */
final class TaggedTransfers implements AutoCloseable {
    /** In place of a request: it finished at once. */
    static final long FINISHED = 0;

    /** In place of a request: it will never finish. */
    static final long BROKEN = -1;

    static final long KIND = 1L << 63;
    static final long VALUE = (1L << 25) - 1;

    private static final long KEY = ~(KIND | VALUE);

    /** A transport that has just been given work may only be run from the next round on. */
    private static final int IDLE_ROUNDS = 3;

    final UcxWorker worker;

    private final NativeStruct params = new NativeStruct(0);
    private final long key = SystemRandom.nextLong() & KEY;
    private long peerKey;
    private byte status = Ucp.OK;

    TaggedTransfers(UcxWorker worker) {
        this.worker = worker;
    }

    byte[] address() {
        byte[] ofWorker = worker.address();
        return ByteBuffer.allocate(ofWorker.length + Long.BYTES)
                .put(ofWorker)
                .putLong(key)
                .array();
    }

    void connect(byte[] address) {
        int workerBytes = Math.max(0, address.length - Long.BYTES);
        worker.connect(Arrays.copyOf(address, workerBytes));
        peerKey = ByteBuffer.wrap(address).getLong(workerBytes) & KEY;
    }

    boolean progress() {
        return Ucp.ucp_worker_progress(worker.handle) != 0;
    }

    long send(long address, long sizeBytes, long tag, long memoryHandle) {
        if (worker.endpoint == 0 || worker.status() != Ucp.OK) {
            return BROKEN;
        }
        return checked(Ucp.ucp_tag_send_nbx(
                worker.endpoint, address, sizeBytes, tag | peerKey, paramsFor(0, sizeBytes, memoryHandle)));
    }

    /** Sends an empty message, and does not wait for it. */
    void signal(long tag) {
        free(send(0, 0, tag, DataPathFactory.UNREGISTERED));
    }

    /** Always makes a request, as only that tells the message's tag in every release. */
    long receive(long address, long sizeBytes, long kind, long memoryHandle) {
        long struct = paramsFor(Ucp.RequestParams.NO_IMMEDIATE_COMPLETION, sizeBytes, memoryHandle);
        return checked(Ucp.ucp_tag_recv_nbx(worker.handle, address, sizeBytes, kind | key, KIND | KEY, struct));
    }

    /**
     * Returns {@code request} while it runs, and then {@link #FINISHED} or {@link #BROKEN}. A receive that was too
     * small counts as finished; {@link #lastValue} tells what came.
     */
    long test(long request, boolean receiving) {
        if (request == FINISHED || request == BROKEN) {
            return request;
        }
        byte result =
                receiving ? Ucp.ucp_tag_recv_request_test(request, params.out) : Ucp.ucp_request_check_status(request);
        if (result == Ucp.IN_PROGRESS) {
            return request;
        }
        Ucp.ucp_request_free(request);
        return result == Ucp.OK || (receiving && result == Ucp.MESSAGE_TRUNCATED) ? FINISHED : checked(result);
    }

    /** The value in the tag of the receive that {@link #test} found finished last. */
    long lastValue() {
        return params.result() & VALUE;
    }

    /** Gives a request up. UCX cancels a receive that has not begun, and lets anything else run on. */
    void cancel(long request, boolean receiving) {
        if (receiving && request != FINISHED && request != BROKEN) {
            Ucp.ucp_request_cancel(worker.handle, request);
        }
        free(request);
    }

    @Nullable
    String fault() {
        byte worst = status != Ucp.OK ? status : worker.status();
        return worst == Ucp.OK ? null : "UCX reports \"" + Ucp.ucs_status_string(worst) + "\"";
    }

    private static void free(long request) {
        if (request != FINISHED && request != BROKEN) {
            Ucp.ucp_request_free(request);
        }
    }

    private long paramsFor(int flags, long sizeBytes, long memoryHandle) {
        int handleField =
                memoryHandle == DataPathFactory.UNREGISTERED || sizeBytes == 0 ? 0 : Ucp.RequestParams.FIELD_MEMH;
        Memory.putInt(params.struct, Ucp.RequestParams.FIELD_MEMORY_TYPE | handleField | flags);
        Memory.putLong(params.struct + Ucp.RequestParams.MEMH, memoryHandle);
        return params.struct;
    }

    private long checked(long request) {
        if (!Ucp.isError(request)) {
            return request;
        }
        status = status == Ucp.OK ? (byte) request : status;
        return BROKEN;
    }

    /**
     * First lets UCX finish what needs no peer, as it aborts the process if a shared-memory copy is half done, and
     * takes the messages that nobody received, as it prints a warning for each.
     */
    @Override
    public void close() {
        for (int idle = 0; idle < IDLE_ROUNDS; ) {
            idle = progress() || discardOne() ? 0 : idle + 1;
        }
        worker.close();
        params.close();
    }

    private boolean discardOne() {
        long message = Ucp.ucp_tag_probe_nb(worker.handle, 0, 0, 1, params.out);
        if (message != 0) {
            free(checked(Ucp.ucp_tag_msg_recv_nbx(
                    worker.handle, 0, 0, message, paramsFor(0, 0, DataPathFactory.UNREGISTERED))));
        }
        return message != 0;
    }
}
