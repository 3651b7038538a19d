package io.braid.collective;

/** How the ranks' elements are combined. Integers wrap around as in Java, and a NaN on any rank gives NaN. */
public enum ReduceOp {
    /** The sum. */
    SUM,
    /** The product. */
    PRODUCT,
    /** The least value. */
    MIN,
    /** The greatest value. */
    MAX,
    /** The sum divided by the number of ranks; for integers, exact even where the sum would wrap, and rounded towards zero. */
    AVERAGE
}
