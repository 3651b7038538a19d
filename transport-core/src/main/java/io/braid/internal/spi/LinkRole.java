package io.braid.internal.spi;

/** What a link is for. The order is part of the counters file's format. */
public enum LinkRole {
    DATA(""),
    /** It keeps a receive open for news of a failure, so it is never late. */
    FAILURE_DETECTION("watch link"),
    /** It carries only another backend's control messages, and statistics leave it out. */
    BACKEND_CONTROL("control link"),
    /** Between a rank and a reduction server. It always has receives open, so it is never late. */
    REDUCTION("");

    private final String note;

    LinkRole(String note) {
        this.note = note;
    }

    /** A peer's label, which may be empty, with this role for people to read. */
    public String annotate(String label) {
        return label.isEmpty() || note.isEmpty() ? label + note : label + ", " + note;
    }
}
