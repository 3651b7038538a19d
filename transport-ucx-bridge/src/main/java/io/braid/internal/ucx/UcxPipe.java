package io.braid.internal.ucx;

import io.braid.internal.backend.Backend;
import io.braid.internal.backend.Pipe;
import io.braid.internal.host.Memory;
import io.braid.internal.spi.Channel;
import org.jspecify.annotations.Nullable;

/**
 * Messages as UCX tagged sends, straight from and to the caller's memory. UCX matches them in order. Empty messages
 * with a signal in their tag travel both ways beside them.
 *
 * <pre>
 * message  | 0 (bit 63) | 0 (bits 62-61)    | its size  |
 * signal   | 1          | which one (62-61) | its value |
 * </pre>
 */
final class UcxPipe implements Pipe {
    /** Messages sent and not yet received. UCX would otherwise buffer small ones for a late receiver without limit. */
    private static final int WINDOW = 64;

    private static final int CREDIT_INTERVAL = WINDOW / 4;

    private static final long SIGNAL = 1L << 63;
    private static final long VALUE = (1L << 61) - 1;

    /** From the sender, and back again. */
    private static final long PING = SIGNAL;

    /** From the receiver: it has taken this many messages. */
    private static final long CREDIT = SIGNAL | 1L << 61;

    /** From the sender, behind this many messages. */
    private static final long MARK = SIGNAL | 2L << 61;

    /** In place of a request: it finished at once, or never will. */
    private static final long FINISHED = 0;

    private static final long BROKEN = -1;

    private final UcxWorker worker;
    private final boolean sending;
    private final Scratch params = new Scratch(0);
    private final long[] requests = new long[WINDOW];
    private final long[] sizesBytes = new long[WINDOW];
    private long submitted;
    private long reaped;
    private long signalRequest;
    private long credited;
    private long marked;
    private boolean pinged;
    private byte status = Ucp.OK;

    UcxPipe(UcxWorker worker, boolean sending) {
        this.worker = worker;
        this.sending = sending;
        signalRequest = receive(0, 0, SIGNAL, Backend.UNPINNED);
    }

    @Override
    public byte[] address() {
        return worker.address();
    }

    @Override
    public void connect(byte[] peerAddress) {
        worker.connect(peerAddress);
        if (sending) {
            signal(PING);
        }
    }

    @Override
    public boolean isReady() {
        return pinged;
    }

    @Override
    public String route() {
        return worker.lanes();
    }

    @Override
    public boolean progress() {
        boolean moved = Ucp.ucp_worker_progress(worker.handle) != 0;
        if (!pinged) {
            readSignals();
        }
        return moved;
    }

    @Override
    public boolean submit(long address, long sizeBytes, long pin) {
        if (sending && submitted - credited == WINDOW) {
            readSignals();
        }
        if (submitted - reaped == WINDOW || (sending && submitted - credited == WINDOW)) {
            return false;
        }
        int slot = (int) (submitted++ % WINDOW);
        sizesBytes[slot] = sizeBytes;
        requests[slot] = sending ? send(address, sizeBytes, sizeBytes, pin) : receive(address, sizeBytes, 0, pin);
        return true;
    }

    @Override
    public long reap() {
        int slot = (int) (reaped % WINDOW);
        long request = requests[slot];
        if (request == BROKEN) {
            return Channel.PENDING;
        }
        if (request != FINISHED) {
            byte result = sending
                    ? Ucp.ucp_request_check_status(request)
                    : Ucp.ucp_tag_recv_request_test(request, params.out);
            if (result == Ucp.IN_PROGRESS) {
                return Channel.PENDING;
            }
            Ucp.ucp_request_free(request);
            if (result != Ucp.OK && (sending || result != Ucp.MESSAGE_TRUNCATED)) {
                requests[slot] = broken(result);
                return Channel.PENDING;
            }
        }
        long sizeBytes = sending ? sizesBytes[slot] : params.result() & VALUE;
        if (++reaped % CREDIT_INTERVAL == 0 && !sending) {
            signal(CREDIT | reaped);
        }
        return sizeBytes;
    }

    @Override
    public long mark() {
        signal(MARK | reaped);
        return reaped;
    }

    @Override
    public boolean hasArrived(long mark) {
        readSignals();
        return Math.max(marked, reaped) >= mark;
    }

    @Override
    public @Nullable String trouble() {
        byte worst = status != Ucp.OK ? status : worker.status();
        return worst == Ucp.OK ? null : "UCX reports \"" + Ucp.ucs_status_string(worst) + "\"";
    }

    private void readSignals() {
        while (signalRequest != BROKEN) {
            byte result = Ucp.ucp_tag_recv_request_test(signalRequest, params.out);
            if (result == Ucp.IN_PROGRESS) {
                return;
            }
            long tag = params.result();
            Ucp.ucp_request_free(signalRequest);
            if (result != Ucp.OK) {
                signalRequest = broken(result);
                return;
            }
            signalRequest = receive(0, 0, SIGNAL, Backend.UNPINNED);
            if ((tag & ~VALUE) == CREDIT) {
                credited = Math.max(credited, Math.min(tag & VALUE, submitted));
            } else if ((tag & ~VALUE) == MARK) {
                marked = tag & VALUE;
            } else {
                pinged = true;
                if (!sending) {
                    signal(PING);
                }
            }
        }
    }

    private void signal(long tag) {
        long request = send(0, 0, tag, Backend.UNPINNED);
        if (request != FINISHED && request != BROKEN) {
            // UCX lets a freed request run to its end.
            Ucp.ucp_request_free(request);
        }
    }

    private long send(long address, long sizeBytes, long tag, long pin) {
        if (worker.status() != Ucp.OK) {
            return BROKEN;
        }
        return checked(Ucp.ucp_tag_send_nbx(worker.endpoint, address, sizeBytes, tag, paramsFor(0, sizeBytes, pin)));
    }

    /** Always makes a request, as only that tells the message's tag in every release. */
    private long receive(long address, long sizeBytes, long tag, long pin) {
        long struct = paramsFor(Ucp.RequestParams.NO_IMMEDIATE_COMPLETION, sizeBytes, pin);
        return checked(Ucp.ucp_tag_recv_nbx(worker.handle, address, sizeBytes, tag, SIGNAL, struct));
    }

    private long paramsFor(int flags, long sizeBytes, long pin) {
        int pinField = pin == Backend.UNPINNED || sizeBytes == 0 ? 0 : Ucp.RequestParams.FIELD_MEMH;
        Memory.putInt(params.struct, Ucp.RequestParams.FIELD_MEMORY_TYPE | pinField | flags);
        Memory.putLong(params.struct + Ucp.RequestParams.MEMH, pin);
        return params.struct;
    }

    private long checked(long request) {
        return Ucp.isError(request) ? broken((byte) request) : request;
    }

    private long broken(byte cause) {
        status = status == Ucp.OK ? cause : status;
        return BROKEN;
    }

    @Override
    public void close() {
        drop(signalRequest, true);
        for (; reaped < submitted; reaped++) {
            drop(requests[(int) (reaped % WINDOW)], !sending);
        }
        worker.close();
        params.close();
    }

    private void drop(long request, boolean receiving) {
        if (request != FINISHED && request != BROKEN) {
            if (receiving) {
                Ucp.ucp_request_cancel(worker.handle, request);
            }
            Ucp.ucp_request_free(request);
        }
    }
}
