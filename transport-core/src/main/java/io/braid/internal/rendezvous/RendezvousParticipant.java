package io.braid.internal.rendezvous;

import java.io.IOException;
import java.net.InetAddress;
import java.util.List;

/** One rank's side of the rendezvous. */
interface RendezvousParticipant {
    /** Waits for all ranks, and returns the address of this host by which the others can reach it. */
    InetAddress awaitRanks() throws IOException;

    List<String> allGather(String text) throws IOException;

    void close();
}
