package io.braid.internal.aeron;

import io.aeron.AeronCounters;
import io.aeron.ExclusivePublication;
import io.aeron.Publication;
import io.aeron.logbuffer.BufferClaim;
import io.braid.internal.spi.Channel;
import io.braid.internal.spi.Device;
import io.braid.internal.util.Memory;
import org.jspecify.annotations.Nullable;

/**
 * Copies messages into a publication as its back pressure allows. For IPC the publication is on the receiver's driver,
 * so a copied message has arrived. For UDP a send finishes when it was transmitted, which Aeron does only into room
 * that the receiver has, so it can arrive even if nobody receives yet.
 */
final class AeronSender extends AeronDataPath {
    /** NCCL's LL128 protocol needs its data and its flag in one piece. */
    private static final int CHUNK_ALIGNMENT = 128;

    private final Device device;
    private final AeronPathAddress proposal;
    private final BufferClaim claim = new BufferClaim();
    private final long[] endPositions = new long[WINDOW];
    private EmbeddedMediaDriver.@Nullable Client client;
    private @Nullable ExclusivePublication publication;
    private long registrationId;
    private boolean ipc;
    private int sentPositionId;
    private long sentPosition;
    private long completedPosition;

    AeronSender(EmbeddedMediaDriver driver, Device device, AeronPathAddress proposal) {
        super(driver);
        this.device = device;
        this.proposal = proposal;
    }

    @Override
    public byte[] address() {
        return proposal.encode();
    }

    @Override
    public void connect(byte[] receiverAddress) {
        AeronPathAddress pathAddress = AeronPathAddress.decode(receiverAddress);
        ipc = pathAddress.isIpc();
        String channel = (ipc
                        ? "aeron:ipc?"
                        : udpChannel(pathAddress.address(), device, pathAddress.port()) + "|interface="
                                + hostText(device.address(), device) + "|")
                + "session-id=" + pathAddress.sessionId() + "|term-length=" + pathAddress.termBytes() + "|mtu="
                + pathAddress.mtuBytes();
        registrationId = locked("reach the receiver", () -> {
            client = driver.attach(
                    ipc
                            ? pathAddress.directory()
                            : driver.folder.driverDirectory().toString());
            return client.aeron.asyncAddExclusivePublication(channel, pathAddress.streamId());
        });
    }

    @Override
    public boolean isReady() {
        return locked("publish", () -> {
            if (publication == null && client != null) {
                publication = client.aeron.getExclusivePublication(registrationId);
                sentPositionId = client.aeron
                        .countersReader()
                        .findByTypeIdAndRegistrationId(AeronCounters.DRIVER_SENDER_POSITION_TYPE_ID, registrationId);
            }
            return publication != null && publication.isConnected();
        });
    }

    @Override
    public String route() {
        return ipc ? "ipc" : "udp/" + device.name();
    }

    /** Sends at once: the caller may go on to poll some other link. */
    @Override
    public boolean submit(long address, long sizeBytes, long memoryHandle) {
        boolean taken = super.submit(address, sizeBytes, memoryHandle);
        if (taken && copied == submitted - 1) {
            progress();
        }
        return taken;
    }

    @Override
    boolean move() {
        ExclusivePublication open = publication;
        int chunks = 0;
        while (open != null && copied < submitted && chunks < MAX_CHUNKS && copyChunk(open)) {
            chunks++;
        }
        driver.work();
        if (open == null || client == null) {
            return false;
        }
        if (open.isClosed()) {
            fault = "the receiver's media driver is gone (" + driver.lastError() + ")";
            return false;
        }
        long before = sentPosition;
        sentPosition = ipc ? open.position() : client.aeron.countersReader().getCounterValue(sentPositionId);
        return sentPosition != before || chunks > 0;
    }

    private boolean copyChunk(ExclusivePublication open) {
        int slot = slot(copied);
        int chunkBytes = (int) Math.min(sizesBytes[slot] - offsetBytes, open.maxPayloadLength() & -CHUNK_ALIGNMENT);
        long position = open.tryClaim(chunkBytes, claim);
        if (position == Publication.MAX_POSITION_EXCEEDED) {
            fault = "it has carried all that one Aeron publication can (" + open.maxPossiblePosition() + " bytes)";
        }
        if (position < 0) {
            // The end of a term asks for another try. Back pressure and a silent receiver ask for a later one.
            return position == Publication.ADMIN_ACTION;
        }
        Memory.copy(addresses[slot] + offsetBytes, claim.buffer().addressOffset() + claim.offset(), chunkBytes);
        claim.reservedValue(sizesBytes[slot]).commit();
        offsetBytes += chunkBytes;
        if (offsetBytes == sizesBytes[slot]) {
            endPositions[slot] = position;
            offsetBytes = 0;
            copied++;
        }
        return true;
    }

    @Override
    public long pollCompletion() {
        if (completed == copied || endPositions[slot(completed)] > sentPosition) {
            return Channel.PENDING;
        }
        completedPosition = endPositions[slot(completed)];
        return sizesBytes[slot(completed++)];
    }

    @Override
    public boolean tryDropOpenSends() {
        submitted = copied;
        return true;
    }

    @Override
    public long mark() {
        return completedPosition;
    }

    @Override
    public boolean hasArrived(long mark) {
        throw new UnsupportedOperationException("only a receiver knows");
    }

    @Override
    void release() {
        if (client == null) {
            return;
        }
        try {
            if (publication != null) {
                publication.close();
            } else {
                client.aeron.asyncRemovePublication(registrationId);
            }
        } finally {
            driver.release(client);
        }
    }
}
