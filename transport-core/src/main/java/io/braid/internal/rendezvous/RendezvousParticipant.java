package io.braid.internal.rendezvous;

import java.net.InetAddress;
import java.util.List;

/** One rank's side of the rendezvous. Its links end with the engine that it was given. */
interface RendezvousParticipant {
    /** Waits for all ranks, and returns the address of this host by which the others can reach it. */
    InetAddress awaitRanks();

    List<String> allGather(String text);
}
