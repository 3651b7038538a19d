package io.braid.internal.ucx;

import com.sun.jna.CallbackReference;
import com.sun.jna.Pointer;
import io.braid.BraidException;
import io.braid.internal.util.Log;
import io.braid.internal.util.Memory;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A worker with one endpoint. No worker is shared between links, because UCX cannot cancel a transfer that has begun:
 * only destroying the worker makes sure that a buffer is left alone.
 *
 * <pre>
 * address  | length of the release (1) | UCX's release, such as "1.13" | the worker's address |
 * </pre>
 */
final class UcxWorker implements AutoCloseable {
    /** A line of ucp_ep_print_info, such as "lane[0]: 2:sysv/memory.0 md[2] ...". */
    private static final Pattern LANE = Pattern.compile("lane\\[[0-9]+]: +[0-9]+:(\\S+?)\\.[0-9]+ ");

    /**
     * Without a callback, UCX aborts the process when a peer dies in mid-transfer. The endpoint does not ask for UCX's
     * own watch on the peer, which would rule shared memory out; the control link does that.
     */
    private static final Ucp.ErrorCallback ON_ERROR = (status, endpoint, code) -> Memory.putByte(status, code);

    final long handle;
    long endpoint;

    private final byte[] release;

    /** The endpoint's parameters, and then its status at {@code secondOut}. */
    private final NativeStruct endpointParams;

    UcxWorker(UcxContext context, String release) {
        this.release = ((char) release.length() + release).getBytes(StandardCharsets.US_ASCII);
        try (NativeStruct params = new NativeStruct(Ucp.WorkerParams.FIELDS)) {
            Memory.putInt(params.struct + Ucp.WorkerParams.THREAD_MODE, Ucp.WorkerParams.SERIALIZED);
            Memory.putLong(params.struct + Ucp.WorkerParams.FLAGS, Ucp.WorkerParams.IGNORE_REQUEST_LEAK);
            Ucp.check(
                    Ucp.ucp_worker_create(context.handle, params.struct, params.out),
                    "create a worker",
                    "check the limits on descriptors (ulimit -n), locked memory (ulimit -l) and /dev/shm");
            handle = params.result();
        }
        endpointParams = new NativeStruct(Ucp.EndpointParams.FIELDS);
    }

    byte[] address() {
        try (NativeStruct call = new NativeStruct(0)) {
            Ucp.check(
                    Ucp.ucp_worker_get_address(handle, call.out, call.secondOut),
                    "give its worker's address",
                    "name fewer devices in UCX_NET_DEVICES");
            int sizeBytes = (int) call.secondResult();
            byte[] address = Arrays.copyOf(release, release.length + sizeBytes);
            new Pointer(call.result()).read(0, address, release.length, sizeBytes);
            Ucp.ucp_worker_release_address(handle, call.result());
            return address;
        }
    }

    void connect(byte[] address) {
        int sizeBytes = address.length - release.length;
        if (sizeBytes <= 0 || !Arrays.equals(address, 0, release.length, release, 0, release.length)) {
            // UCX parses an address on trust, and releases that are far apart fail to reach each other.
            throw new BraidException("one end has UCX " + releaseIn(release) + " and the other " + releaseIn(address)
                    + ": use one release everywhere, through BRAID_UCX_HOME if need be");
        }
        long copy = Memory.copyOf(Arrays.copyOfRange(address, release.length, address.length));
        try {
            long struct = endpointParams.struct;
            Memory.putLong(struct + Ucp.EndpointParams.ADDRESS, copy);
            Memory.putLong(
                    struct + Ucp.EndpointParams.ERROR_CALLBACK,
                    Pointer.nativeValue(CallbackReference.getFunctionPointer(ON_ERROR)));
            Memory.putLong(struct + Ucp.EndpointParams.ERROR_ARGUMENT, endpointParams.secondOut);
            Ucp.check(
                    Ucp.ucp_ep_create(handle, struct, endpointParams.out),
                    "reach the peer",
                    "check that UCX_TLS and UCX_NET_DEVICES leave both ends a common transport");
            endpoint = endpointParams.result();
        } finally {
            Memory.free(copy);
        }
    }

    private static String releaseIn(byte[] address) {
        return address.length == 0 || address[0] < 1 || address[0] >= address.length
                ? "of an unknown release"
                : Log.printable(new String(address, 1, address[0], StandardCharsets.US_ASCII));
    }

    /** {@link Ucp#OK} until the endpoint fails. */
    byte status() {
        return Memory.getByte(endpointParams.secondOut);
    }

    /** The transports and devices that UCX chose, such as "sysv/memory,cma/memory". */
    String lanes() {
        return LANE.matcher(UcxLibc.capture(stream -> Ucp.ucp_ep_print_info(endpoint, stream)))
                .results()
                .map(lane -> lane.group(1))
                .distinct()
                .collect(Collectors.joining(","));
    }

    @Override
    public void close() {
        Ucp.ucp_worker_destroy(handle);
        endpointParams.close();
    }
}
