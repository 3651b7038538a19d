package io.braid.collective;

import java.util.List;

/**
 * A string all-gather that a framework already has, through which {@link Communicator#form} introduces the ranks to
 * each other. In a Spark barrier task it is {@code text -> List.of(context.allGather(text))}.
 */
@FunctionalInterface
public interface Exchange {
    /**
     * Gives {@code text} to every rank, and returns every rank's text, this one's included, in any order. It is called
     * once. The text is one line of under 1,000 ASCII characters, and holds the token that admits links to this rank.
     *
     * @throws Exception if it fails, which {@link Communicator#form} reports as the cause of its own failure
     */
    List<String> allGather(String text) throws Exception;
}
