package io.braid;

public class WaitTimeoutException extends BraidException {
    public WaitTimeoutException(String a) {
        super(a);
    }
}
