package io.braid.collective;

import java.util.List;

@FunctionalInterface
public interface Exchange {
    List<String> allGather(String a) throws Exception;
}
