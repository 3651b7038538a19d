package io.braid.internal.ucx;

import com.sun.jna.Callback;
import io.braid.BraidException;

/**
 * libucp's functions, bound by {@link UcxLibrary}, for 64-bit Linux. Pointers are longs, so that a call allocates
 * nothing, and a {@code ucs_status_t} is a byte. The offsets are those of the fields in UCX 1.13's structs, which later
 * releases only extend.
 */
final class Ucp {
    static final int API_MAJOR = 1;
    static final int API_MINOR = 13;

    static final byte OK = 0;
    static final byte IN_PROGRESS = 1;
    static final byte MESSAGE_TRUNCATED = -9;

    /** ucp_params_t. */
    static final class ContextParams {
        static final long FIELDS = 1 | 1 << 5; // FEATURES, MT_WORKERS_SHARED
        static final int FEATURES = 8;
        static final int MT_WORKERS_SHARED = 48;
        static final long FEATURE_TAG = 1;

        private ContextParams() {}
    }

    /** ucp_worker_params_t. */
    static final class WorkerParams {
        static final long FIELDS = 1 | 1 << 5; // THREAD_MODE, FLAGS
        static final int THREAD_MODE = 8;
        static final int FLAGS = 168;
        static final int SERIALIZED = 1;
        static final long IGNORE_REQUEST_LEAK = 1;

        private WorkerParams() {}
    }

    /** ucp_ep_params_t. */
    static final class EndpointParams {
        static final long FIELDS = 1 | 1 << 2; // REMOTE_ADDRESS, ERR_HANDLER
        static final int ADDRESS = 8;
        static final int ERROR_CALLBACK = 24;
        static final int ERROR_ARGUMENT = 32;

        private EndpointParams() {}
    }

    /** ucp_mem_map_params_t; a memory type of 0 is host memory. */
    static final class MapParams {
        static final long FIELDS = 1 | 1 << 1 | 1 << 4; // ADDRESS, LENGTH, MEMORY_TYPE
        static final int ADDRESS = 8;
        static final int LENGTH = 16;

        private MapParams() {}
    }

    /** ucp_request_param_t, whose mask has 32 bits. */
    static final class RequestParams {
        static final int FIELD_MEMORY_TYPE = 1 << 6;
        static final int FIELD_MEMH = 1 << 8;
        static final int NO_IMMEDIATE_COMPLETION = 1 << 16;
        static final int MEMH = 64;

        private RequestParams() {}
    }

    /** ucp_err_handler_cb_t. JNA needs it public. */
    public interface ErrorCallback extends Callback {
        void invoke(long argument, long endpoint, byte status);
    }

    private Ucp() {}

    /** Whether a {@code ucs_status_ptr_t} is a status and not a request. */
    static boolean isError(long pointer) {
        return pointer < 0 && pointer >= -100;
    }

    static void check(byte status, String action, String cure) {
        if (status != OK) {
            throw new BraidException("UCX cannot " + action + " (" + ucs_status_string(status) + "): " + cure);
        }
    }

    static native String ucs_status_string(byte status);

    static native byte ucp_config_read(long prefix, long fileName, long configOut);

    static native byte ucp_config_modify(long config, String name, String value);

    static native void ucp_config_release(long config);

    static native byte ucp_init_version(int major, int minor, long params, long config, long contextOut);

    static native void ucp_context_print_info(long context, long stream);

    static native void ucp_cleanup(long context);

    static native byte ucp_mem_map(long context, long params, long handleOut);

    static native byte ucp_mem_unmap(long context, long handle);

    static native byte ucp_worker_create(long context, long params, long workerOut);

    static native byte ucp_worker_get_address(long worker, long addressOut, long lengthOut);

    static native void ucp_worker_release_address(long worker, long address);

    static native int ucp_worker_progress(long worker);

    static native void ucp_worker_destroy(long worker);

    static native byte ucp_ep_create(long worker, long params, long endpointOut);

    static native void ucp_ep_print_info(long endpoint, long stream);

    static native long ucp_tag_send_nbx(long endpoint, long address, long sizeBytes, long tag, long params);

    static native long ucp_tag_recv_nbx(long worker, long address, long sizeBytes, long tag, long mask, long params);

    static native long ucp_tag_probe_nb(long worker, long tag, long mask, int remove, long infoOut);

    static native long ucp_tag_msg_recv_nbx(long worker, long address, long sizeBytes, long message, long params);

    static native byte ucp_tag_recv_request_test(long request, long infoOut);

    static native byte ucp_request_check_status(long request);

    static native void ucp_request_cancel(long worker, long request);

    static native void ucp_request_free(long request);
}
