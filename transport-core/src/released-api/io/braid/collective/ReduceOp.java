package io.braid.collective;

public enum ReduceOp {
    SUM,
    PRODUCT,
    MIN,
    MAX,
    AVERAGE;
}
