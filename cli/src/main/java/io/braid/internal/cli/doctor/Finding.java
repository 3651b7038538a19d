package io.braid.internal.cli.doctor;

/**
 * One thing that the doctor saw.
 *
 * @param cure what to do about it; empty if nothing
 */
record Finding(Area area, Level level, String message, String cure) {
    enum Level {
        OK,
        INFO,
        /** A job would run, but slowly or not as meant. */
        WARN,
        /** A job would fail, a job meant for Braid would not use it, or a rate that the user demands is missed. */
        FAIL
    }

    /** In the order of the report. */
    enum Area {
        JOB("Job"),
        NCCL("NCCL"),
        NETWORK("Network"),
        LIMITS("Limits"),
        RDMA("RDMA and UCX"),
        SETTINGS("Settings");

        final String title;

        Area(String title) {
            this.title = title;
        }

        Finding ok(String message) {
            return new Finding(this, Level.OK, message, "");
        }

        Finding info(String message) {
            return new Finding(this, Level.INFO, message, "");
        }

        Finding warn(String message, String cure) {
            return new Finding(this, Level.WARN, message, cure);
        }

        Finding fail(String message, String cure) {
            return new Finding(this, Level.FAIL, message, cure);
        }
    }

    boolean isProblem() {
        return level == Level.WARN || level == Level.FAIL;
    }
}
