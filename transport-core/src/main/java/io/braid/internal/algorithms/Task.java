package io.braid.internal.algorithms; public final class Task { public boolean isComplete() { throw new io.braid.BraidException("the collectives are not built yet"); } }
