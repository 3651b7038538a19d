package io.braid.internal.protocol.sweep;

import java.util.PriorityQueue;

/** Virtual time: what is due, in order. */
final class Events {
    private record Event(long dueNs, long number, Runnable action) implements Comparable<Event> {
        @Override
        public int compareTo(Event other) {
            return dueNs != other.dueNs ? Long.compare(dueNs, other.dueNs) : Long.compare(number, other.number);
        }
    }

    private final PriorityQueue<Event> queue = new PriorityQueue<>();
    private long count;
    long nowNs;

    void at(long dueNs, Runnable action) {
        queue.add(new Event(Math.max(dueNs, nowNs), count++, action));
    }

    void runUntil(long endNs) {
        while (!queue.isEmpty() && queue.peek().dueNs <= endNs) {
            Event event = queue.remove();
            nowNs = event.dueNs;
            event.action.run();
        }
        nowNs = endNs;
    }
}
