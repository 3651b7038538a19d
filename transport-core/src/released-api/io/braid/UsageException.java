package io.braid;

public class UsageException extends BraidException {
    public UsageException(String a) {
        super(a);
    }
}
