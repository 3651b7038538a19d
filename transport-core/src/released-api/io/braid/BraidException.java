package io.braid;

public class BraidException extends RuntimeException {
    public BraidException(String a) {}
    public BraidException(String a, Throwable b) {}
}
