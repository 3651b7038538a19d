package io.braid.internal.stats;

import java.nio.ByteBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.status.CountersReader;

/**
 * The counters file, in the machine's byte order.
 *
 * <pre>
 *   0  magic and version
 *   8  sequence: odd while a snapshot is being written
 *  16  process id
 *  24  time of the snapshot, in ms since 1970
 *  32  counters in use
 *  40  links left out for lack of room
 * 128  Agrona's counter values, then their metadata
 * </pre>
 *
 * Counters 0 and 1 are the process. Each link's counter is followed by those of its streams, and the job, the peers and the
 * kinds of operation come last. A counter's value is its bytes, and its key holds the other figures as longs, in the
 * order of {@link ProcessCounter} or of the enums below.
 * A counter for every figure would take ten times the shared memory, of which containers have little.
 */
final class CounterFileLayout {
    static final long MAGIC = 0x4252_4149_4453_0004L;
    static final int SEQUENCE_OFFSET = 8;
    static final int PID_OFFSET = 16;
    static final int TIME_OFFSET = 24;
    static final int USED_OFFSET = 32;
    static final int OMITTED_OFFSET = 40;
    static final int MAX_COUNTERS = 16_384;

    /** Of {@link #MAX_COUNTERS}, those that links leave to the job, the peers and the operations. */
    static final int RESERVED_COUNTERS = 384;

    /** The process has more figures than one key holds, and they run on into the next. */
    static final int PROCESS_COUNTERS = 2;

    static final int PROCESS_TYPE = 1;
    static final int LINK_TYPE = 2;
    static final int STREAM_TYPE = 3;
    static final int JOB_TYPE = 4;
    static final int PEER_TYPE = 5;
    static final int OPERATION_TYPE = 6;
    static final int SERVER_TYPE = 7;

    private static final int HEADER_BYTES = 128;
    private static final int FIGURES_PER_KEY = CountersReader.MAX_KEY_LENGTH / Long.BYTES;
    private static final int BYTES_PER_COUNTER = CountersReader.COUNTER_LENGTH + CountersReader.METADATA_LENGTH;

    /** A link's label is its backend, with TLS a slash and the cipher, then a space and its peer. */
    enum LinkField {
        ID,
        SENDING,
        MESSAGES,
        OPEN_REQUESTS,
        REDIALS,
        REDIALS_PER_SECOND,
        WAITING,
        SILENT_NS,
        STALLED_NS,
        THROUGHPUT,
        ROLE
    }

    /** A stream's label is its interface. */
    enum StreamField {
        ID,
        LOCAL_PORT,
        RATE,
        ROUND_TRIP_NS,
        RETRANSMITS,
        THROUGHPUT
    }

    /** The job's label is its name. */
    enum JobField {
        RANK,
        ENGINE,
        WAIT_SHARE
    }

    /** A peer's label is its name. The times are those spent waiting for each thing. Shares are in billionths. */
    enum PeerField {
        SENDING,
        REDIALS,
        RETRANSMITS,
        CONNECTION_NS,
        NETWORK_NS,
        PEER_NS,
        CALLER_NS,
        BUSY_SHARE,
        SPEED,
        DAMAGED_FRAMES
    }

    /** An operation's label is its method. */
    enum OperationField {
        COUNT,
        TOTAL_NS,
        LONGEST_NS
    }

    /** Only a reduction server has this counter. */
    enum ServerField {
        GROUPS,
        MEMORY_BYTES,
        MEMORY_LIMIT_BYTES,
        INPUT_BYTES,
        REFUSED_RANKS
    }

    private CounterFileLayout() {}

    static int fileBytes(int capacity) {
        return HEADER_BYTES + capacity * BYTES_PER_COUNTER;
    }

    static UnsafeBuffer values(ByteBuffer file) {
        return new UnsafeBuffer(file, HEADER_BYTES, capacity(file) * CountersReader.COUNTER_LENGTH);
    }

    static UnsafeBuffer metadata(ByteBuffer file) {
        int capacity = capacity(file);
        return new UnsafeBuffer(
                file,
                HEADER_BYTES + capacity * CountersReader.COUNTER_LENGTH,
                capacity * CountersReader.METADATA_LENGTH);
    }

    /** Where a figure lies in the metadata. */
    @SuppressWarnings("EnumOrdinal") // The order is the format; MAGIC changes with it.
    static int offsetOf(int counterId, Enum<?> field) {
        int metadata = CountersReader.metaDataOffset(counterId + field.ordinal() / FIGURES_PER_KEY);
        return metadata + CountersReader.KEY_OFFSET + field.ordinal() % FIGURES_PER_KEY * Long.BYTES;
    }

    private static int capacity(ByteBuffer file) {
        return (file.capacity() - HEADER_BYTES) / BYTES_PER_COUNTER;
    }
}
